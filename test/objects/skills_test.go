package objects

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestSkillTools(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"skills/brand/SKILL.md":       "---\nname: brand\ndescription: |\n  Colours --- and\n  ---\n  fonts.\nlicense: MIT\nversion: 2\nmetadata: {version: 1.10}\nallowed-tools: Read Bash\n---\nBody\n",
		"skills/brand/themes/dark.md": "Black.", "skills/brand/assets/logo.png": "\x89PNG\x00", "skills/brand/.DS_Store": "x",
	})
	c := w.Stdio()
	added := c.Call("add_skill", newSkill("my-workflow", `"scripts":{"run.py":"print(1)"},"references":{"references/a.md":"A"},"license":"MIT"`))
	id := added.Get("id").Str
	harness.Equal(t, added.Get("[name,status,license]").Raw, `["my-workflow","active","MIT"]`)
	harness.Equal(t, c.Call("list_skills", `{"detail_level":"summary"}`).Get("skill_list.1").Raw,
		`{"id":"`+id+`","name":"my-workflow","description":"Steps for a review."}`)
	harness.Equal(t, c.Call("list_skills", `{}`).Get("skill_list.0.[description,license,metadata,allowed_tools,status]").Raw,
		`["Colours --- and\n---\nfonts.","MIT",{"version":"1.10"},"Read Bash","active"]`)

	got := c.Call("get_skill", `{"skill_id":"`+id+`"}`)
	harness.Equal(t, got.Get("skill.[scripts,references,files.0]").Raw, `[{"run.py":"print(1)"},{"a.md":"A"},{"path":"references/a.md","bytes":1}]`)
	harness.Equal(t, c.Call("get_skill_content", `{"skill_id":"my-workflow"}`).Get("content").Str, skillText("my-workflow"))
	harness.Equal(t, c.Call("get_skill", `{"skill_id":"brand"}`).Get("skill.files.#.path").Raw, `["assets/logo.png","themes/dark.md"]`)
	harness.Equal(t, c.Call("get_skill", `{"skill_id":"brand","path":"themes/dark.md"}`).Get("content").Str, "Black.")
	harness.Equal(t, c.Call("get_skill", `{"skill_id":"brand","path":"assets/logo.png"}`).Get("[content,encoding]").Raw, `["iVBORwA=","base64"]`)
	c.Fail("invalid_argument", "get_skill", `{"skill_id":"brand","path":"../brand/SKILL.md"}`)
	harness.Equal(t, c.Fail("not_found", "get_skill", `{"skill_id":"brnd"}`).Get("error.[field,suggestions]").Raw, `["skill_id",["brand"]]`)

	harness.Contains(t, resourceText(c.Client, "patchbay://default/skills"), id)
	harness.Equal(t, resourceText(c.Client, "patchbay://default/skills/"+id), got.Text)
	harness.Equal(t, resourceText(c.Client, "apigene://default/skills/"+id+"/content"), skillText("my-workflow"))

	wordy := fmt.Sprintf(`{"name":"wordy","description":"x","content":%q}`, skillText("wordy")+strings.Repeat("line\n", 500))
	harness.Contains(t, c.Call("add_skill", wordy).Get("warnings.0").Str, "501 lines")
}

func TestMalformedSkillsAreRefused(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"skills/taken/SKILL.md": skillText("taken"), "skills/folder/SKILL.md": skillText("other"), "skills/bare/notes.md": "x",
		"skills/linked/SKILL.md": skillText("linked"), "outside.txt": "x", "skills/loose.md": skillText("loose"),
	})
	harness.Must(t, os.Symlink(w.Path("outside.txt"), w.Path("skills/linked/notes.txt")))
	harness.Contains(t, w.Try("check").Stdout, "skills/folder/SKILL.md:2: name: must equal the folder's name", "skills/bare: has no SKILL.md",
		"skills/linked: notes.txt cannot be read, or is a link that leaves", "skills/loose.md: a skill is a folder")

	c := w.Stdio()
	with := func(description, content string) string {
		return fmt.Sprintf(`{"name":"a","description":%q,"content":%q}`, description, content)
	}
	for arguments, field := range map[string]string{
		newSkill("taken"): "name", newSkill("Upper"): "name", newSkill("a--b"): "name", newSkill("-a"): "name", newSkill(strings.Repeat("a", 65)): "name",
		with("x", skillText("b")): "name", with("", skillText("a")): "description", with(strings.Repeat("語", 1025), skillText("a")): "description",
		with("x", "No front matter"): "content", with("x", "---\nname: a\n"): "content", with("x", "---\nname: a\n---\n"): "content",
		with("x", "---\nname: a\ndescription: b: c\n---\n"):             "content",
		newSkill("a", `"compatibility":"`+strings.Repeat("x", 501)+`"`): "compatibility",
		newSkill("a", `"scripts":{"../SKILL.md":"x"}`):                  "scripts",
		newSkill("a", `"assets":{"/a":"x"}`):                            "assets",
		newSkill("a", `"references":{"..\\a":"x"}`):                     "references",
		newSkill("a", `"assets":{"a":"x","a/b":"x"}`):                   "files",
	} {
		harness.Equal(t, c.Fail("invalid_argument", "add_skill", arguments).Get("error.field").Str, field)
	}
	harness.Equal(t, c.Call("list_skills", `{}`).Get("skill_list.#.name").Raw, `["taken"]`)
	c.Call("add_skill", with(strings.Repeat("語", 1024), skillText("a")))
}

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	from := harness.NewWorkspace(t, harness.Files{
		"agents/support.yaml": "apps: []\ninstructions: \"  yes: 007\\n\"\n", "contexts/hours.md": "Open at nine.\n", "context-types/Runbook.yaml": "summary: x\n",
		"skills/brand/SKILL.md": skillText("brand"), "skills/brand/logo.png": "\x89PNG\x00",
	})
	c := from.Stdio("--agent", "support")
	c.Call("add_context", `{"name":"../Q1: plans","description":"---\nnot: front matter","type":"Runbook","status":"disabled"}`)
	c.Call("add_skill", newSkill("mine", `"license":"MIT","scripts":{"a.sh":"true"}`))
	folder := filepath.Join(t.TempDir(), "export")
	from.Run("export", folder)
	harness.Contains(t, from.Try("export", folder).Stderr, "not an empty folder")

	to := harness.NewWorkspace(t, nil)
	broken := filepath.Join(folder, "contexts", "broken.md")
	harness.Must(t, os.WriteFile(broken, []byte("---\ntype: None\n---\nx"), 0o600))
	harness.Contains(t, to.Try("import", folder).Stderr, "contexts/broken.md", "no context type")
	harness.Equal(t, to.Run("skill", "list", "--json").Get("#").Int(), 0)
	harness.Must(t, os.Remove(broken))

	to.Run("import", folder)
	const kept = "[name,agent,shared,disabled,created_by,value.description,value.license,value.files,value.apps,value.instructions,value.type]"
	for _, object := range [][2]string{{"agent", "support"}, {"context", "hours"}, {"context", "../Q1: plans"}, {"skill", "brand"}, {"skill", "mine"}} {
		show := func(w *harness.Workspace) string { return w.Run(object[0], "show", object[1], "--json").Get(kept).Raw }
		harness.Equal(t, show(to), show(from))
	}
	harness.Equal(t, to.Run("import", folder, "--json").Get(`#(kind=="skill").[count,unchanged]`).Raw, "[2,2]")

	// As a workspace, an export serves what was shared and nothing else.
	copied := &harness.Workspace{T: t, Dir: folder}
	harness.Equal(t, copied.Stdio("--agent", "support").Call("list_skills", `{}`).Get("skill_list.#.name").Raw, `["brand"]`)
}
