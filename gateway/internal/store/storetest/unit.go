//go:build !integration

package storetest

const integration = false
