package mcp_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
)

func TestResults(t *testing.T) {
	const (
		hello = `{"type":"text","text":"hello"}`
		image = `{"type":"image","data":"AQI=","mimeType":"image/png"}`
		link  = `{"type":"resource_link","uri":"notes://1","size":9007199254740993}`
	)
	png := sdk.Media{MIMEType: "image/png", Data: []byte{1, 2}}
	for name, test := range map[string]struct {
		reply, body string
		want        sdk.Result
	}{
		"text":           {reply: `{"content":[` + hello + `]}`, body: "hello"},
		"not UTF-8":      {reply: `{"content":[{"type":"text","text":"caf` + "\xe9" + `"}]}`, body: "caf\uFFFD"},
		"nothing":        {reply: `{"content":null,"structuredContent":null}`, body: "[]"},
		"several blocks": {reply: `{"content":[` + hello + `,` + link + `,{"type":"new"}]}`, body: `[` + hello + `,` + link + `,{"type":"new"}]`},
		"bad base64":     {reply: `{"content":[{"type":"image","data":"?"}]}`, body: `[{"type":"image","data":"?"}]`},
		"structured": {
			reply: `{"content":[{"type":"text","text":"{ \"id\": 9007199254740993 }"}],"structuredContent":{"id":9007199254740993}}`,
			body:  `{"id":9007199254740993}`,
		},
		"structured, respelled": {reply: `{"content":[{"type":"text","text":"{\"b\":2.0,\"a\":1}"}],"structuredContent":{"a":1,"b":2}}`, body: `{"a":1,"b":2}`},
		"structured and other JSON": {
			`{"content":[{"type":"text","text":"[3]"}],"structuredContent":{"a":1}}`, `{"a":1}`,
			sdk.Result{Media: []sdk.Media{{MIMEType: "text/plain", Data: []byte("[3]")}}},
		},
		"structured string": {reply: `{"content":[` + hello + `],"structuredContent":{"result":"hello"}}`, body: `{"result":"hello"}`},
		"structured and more": {
			`{"content":[` + hello + `,` + image + `,` + link + `],"structuredContent":{}}`, `{}`,
			sdk.Result{Media: []sdk.Media{png, {MIMEType: "text/plain", Data: []byte("hello")}, {MIMEType: "application/json", Data: []byte(link)}}},
		},
		"text and image": {`{"content":[` + hello + `,` + image + `]}`, "hello", sdk.Result{Media: []sdk.Media{png}}},
		"sound and blob": {
			`{"content":[{"type":"audio","mimeType":"audio/wav","data":"Aw=="},{"type":"resource","resource":{"uri":"notes://1","blob":"BA=="}}]}`,
			`[{"type":"audio","mimeType":"audio/wav"},{"type":"resource","resource":{"uri":"notes://1"}}]`,
			sdk.Result{Media: []sdk.Media{{MIMEType: "audio/wav", Data: []byte{3}}, {MIMEType: "application/octet-stream", Name: "notes://1", Data: []byte{4}}}},
		},
		"meta":  {`{"_meta":{"io.modelcontextprotocol/serverInfo":{},"n":9007199254740993}}`, "[]", sdk.Result{Meta: sdk.JSON(`{"n":9007199254740993}`)}},
		"error": {`{"isError":true,"content":[{"type":"text","text":"bad s3cret"}]}`, "bad [redacted]", sdk.Result{Status: 400}},
		"structured error": {
			`{"isError":true,"content":[` + hello + `],"structuredContent":{"n":1}}`,
			`{"content":[` + hello + `],"structuredContent":{"n":1}}`, sdk.Result{Status: 400},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.want.Body = []byte(test.body)
			if diff := cmp.Diff(&test.want, call(t, answering(t, test.reply), "tool", "", bearer("s3cret"))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestProtocolErrorOfAListedTool(t *testing.T) {
	const refusal = `{"code":-32602,"message":"no such id","data":{"id":9007199254740993}}`
	for mediaType, frame := range map[string]string{
		"application/json":  "%s",
		"text/event-stream": "data: {\"method\":\"notifications/progress\"}\n\nevent: message\ndata: %s\n\n",
	} {
		c := connectTo(t, scripted(func(w http.ResponseWriter, _ *http.Request, request gjson.Result) {
			if request.Get("method").Str == "tools/list" {
				respond(w, request, `{"tools":[{"name":"get"}]}`)
				return
			}
			w.Header().Set("Content-Type", mediaType)
			fmt.Fprintf(w, frame, `{"jsonrpc":"2.0","id":`+request.Get("id").Raw+`,"error":`+refusal+`}`)
		}))
		if got := call(t, c, "get", ""); got.Status != 400 || string(got.Body) != refusal {
			t.Errorf("%s: got %d %s", mediaType, got.Status, got.Body)
		}
	}
}
