//go:build integration

package connectors_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func download(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// startGitea returns the address of a new Gitea, and a token of its user "support".
func startGitea(t *testing.T) (url, token string) {
	if _, err := exec.LookPath("gitea"); err != nil {
		t.Fatalf("source .ci/gitea first: %v", err)
	}
	me, err := user.Current()
	harness.Must(t, err)
	port := freePort(t)
	home := harness.NewWorkspace(t, harness.Files{"custom/conf/app.ini": fmt.Sprintf(`RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = http://127.0.0.1:%[2]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`, me.Username, port)})
	gitea := func(args string) *exec.Cmd {
		cmd := exec.Command("gitea", strings.Fields(args)...)
		cmd.Dir, cmd.Env = home.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home.Dir, "USER=" + me.Username, "GITEA_WORK_DIR=" + home.Dir}
		return cmd
	}
	for _, args := range []string{
		"migrate",
		"admin user create --username support --email support@example.com --random-password --must-change-password=false",
		"admin user generate-access-token --username support --scopes all --raw",
	} {
		output, err := gitea(args).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args, err, output)
		}
		token = regexp.MustCompile(`[0-9a-f]{40}`).FindString(string(output))
	}
	harness.Start(t, gitea("web"))
	url = "http://127.0.0.1:" + port
	harness.Eventually(t, "Gitea answers", func() bool { return strings.Contains(download(url+"/api/v1/version"), "version") })
	return url, token
}

func TestGitea(t *testing.T) {
	t.Parallel()
	url, token := startGitea(t)
	w := harness.NewWorkspace(t, harness.Files{".env": "GITEA_TOKEN=" + token})
	added := w.Run("add", url+"/swagger.v1.json", "--json").Get("0")
	harness.Equal(t, added.Get("[name,servers.0,skipped]").Raw, `["gitea","`+url+`/api/v1"]`)
	w.Write("patchbay.yaml", fmt.Sprintf("apps:\n  gitea:\n    base_url: %s/api/v1\n    auth: {type: bearer, token: \"${GITEA_TOKEN}\"}\n", url))
	client := w.Serve().Connect()

	harness.Contains(t, client.Call("search_actions", `{"query":"create a repository"}`).Get("#.operationId").Raw, "createCurrentUserRepo")
	created := client.Call("run_action", harness.Action("gitea", "createCurrentUserRepo", `"name":"lamps"`))
	harness.Equal(t, created.Get("[status_code,response_content.full_name]").Raw, `[201,"support/lamps"]`)

	const repo = `"owner":"support","repo":"lamps"`
	var issues []string
	for n := range 7 {
		issues = append(issues, fmt.Sprintf(`{"title":"Lamp %d flickers"}`, n))
	}
	batch := client.Call("run_action_batch", `{"app_name":"gitea","base_context":{"operationId":"issueCreateIssue",`+repo+`},"batch_context":[`+strings.Join(issues, ",")+`]}`)
	harness.Equal(t, batch.Get("summary").Raw, `{"total":7,"successful":7,"failed":0}`)

	const content = "\x00\xff\r\n--not a boundary"
	attached := client.Call("run_action", harness.Action("gitea", "issueCreateIssueAttachment", repo, `"index":1`,
		fmt.Sprintf(`"attachment":{"filename":"été.zip","content_base64":%q}`, base64.StdEncoding.EncodeToString([]byte(content))))).Get("response_content")
	harness.Equal(t, attached.Get("name").Str, "été.zip")
	harness.Equal(t, download(url+"/attachments/"+attached.Get("uuid").Str), content)

	list := client.Call("read_action", harness.With(harness.Action("gitea", "issueListIssues", repo, `"limit":3,"$pages":10`), `"response_projection":"sort([].number)"`))
	harness.Equal(t, list.Get("[response_content,headers.patchbay-pages]").Raw, `[[1,2,3,4,5,6,7],"3"]`)
}
