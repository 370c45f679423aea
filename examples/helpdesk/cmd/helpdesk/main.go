// Command helpdesk serves the sample API that specs/helpdesk.yaml describes.
package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/patchbay-gateway/patchbay/examples/helpdesk"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:7331", "the `address` to serve on; port 0 picks a free one")
	token := flag.String("token", "sample-token", "the bearer `token` that requests must carry")
	flag.Parse()
	if err := serve(*listen, *token); err != nil {
		fmt.Fprintln(os.Stderr, "helpdesk:", err)
		os.Exit(1)
	}
}

func serve(address, token string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -listen", err)
	}
	fmt.Printf("Helpdesk API on http://%s\n", listener.Addr())
	server := http.Server{Handler: helpdesk.New(token), ReadTimeout: time.Minute}
	return server.Serve(listener)
}
