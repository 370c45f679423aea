module github.com/patchbay-gateway/patchbay/tools

go 1.26.8
