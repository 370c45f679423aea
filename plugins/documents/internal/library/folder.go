package library

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// maxFiles bounds one listing of the folder.
const maxFiles = 50_000

// A Folder is the workspace's documents folder, which need not exist.
type Folder struct {
	dir string
	// restricted gives the groups of a path, in lower case.
	restricted map[string][][]string
}

// NewFolder takes the groups to which files and folders are restricted. A path that
// does not exist is an error, since a misspelt one would leave its documents open.
func NewFolder(dir string, restrict map[string][]string) (*Folder, error) {
	f := &Folder{dir: dir, restricted: map[string][][]string{}}
	for name, groups := range restrict {
		l := listing{folders: map[string]bool{"": true}}
		if err := f.list(&l, sdk.Caller{Admin: true}, []string{clean(name)}); err != nil {
			return nil, err
		}
		if !l.folders[clean(name)] && len(l.entries) == 0 {
			return nil, fmt.Errorf("there is no file or folder %q in documents/", name)
		}
		// A link's rule covers what it leads to.
		for _, covered := range []string{name, f.target(name)} {
			key := strings.ToLower(clean(covered))
			f.restricted[key] = append(f.restricted[key], groups)
		}
	}
	return f, nil
}

// allows reports whether a caller passes every rule on the way to a name.
func (f *Folder) allows(caller sdk.Caller, name string) bool {
	name = strings.ToLower(clean(name))
	for restricted, rules := range f.restricted {
		if within(name, restricted) && slices.ContainsFunc(rules, func(groups []string) bool { return !caller.In(groups) }) {
			return false
		}
	}
	return true
}

// target returns the name that a file has once links are followed.
func (f *Folder) target(file string) string {
	top, _ := filepath.EvalSymlinks(f.dir)
	resolved, _ := filepath.EvalSymlinks(filepath.Join(f.dir, file))
	if relative, err := filepath.Rel(top, resolved); err == nil {
		return filepath.ToSlash(relative)
	}
	return file
}

// list walks to the names rather than open them, so that a file has one name even
// where the file system ignores case.
func (f *Folder) list(l *listing, caller sdk.Caller, names []string) error {
	root, err := os.OpenRoot(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("open the documents folder: %w", err)
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(file string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return sdk.Errorf(sdk.CodeUnavailable, "the folder %q cannot be listed: %v", file, errors.Unwrap(err))
		}
		name := clean(file)
		wanted := slices.ContainsFunc(names, func(wanted string) bool { return within(name, wanted) || d.IsDir() && within(wanted, name) })
		// Office suites keep a file that starts with ~$ beside each open one, and only root may list a volume's lost+found.
		hidden := name != "" && (name == "lost+found" || strings.HasPrefix(d.Name(), ".") || strings.HasPrefix(d.Name(), "~$") || !utf8.ValidString(file))
		switch skip := !wanted || hidden || !f.allows(caller, name); {
		case skip && d.IsDir():
			return fs.SkipDir
		case skip:
			return nil
		case d.IsDir():
			l.folders[name] = true
			return nil
		}
		// The root fails a link that leads out of it.
		if info, err := root.Stat(file); err == nil && info.Mode().IsRegular() && (d.Type().IsRegular() || f.allows(caller, f.target(file))) {
			l.entries = append(l.entries, Entry{Name: name, Bytes: info.Size(), Modified: info.ModTime().UTC(), file: file})
		}
		if len(l.entries) > maxFiles {
			return sdk.Errorf(sdk.CodeTooLarge, "there are over the limit of %d files to list", maxFiles).WithHint("Name some folders.")
		}
		return nil
	})
}

func (f *Folder) read(entry Entry) ([]byte, error) {
	file, err := os.OpenInRoot(f.dir, entry.file)
	if err != nil {
		return nil, sdk.Errorf(sdk.CodeUnavailable, "cannot be opened: %v", errors.Unwrap(err))
	}
	defer file.Close()
	content := make([]byte, entry.Bytes+1)
	if n, _ := io.ReadFull(file, content); int64(n) != entry.Bytes {
		return nil, changed()
	}
	return content[:entry.Bytes], nil
}

// Names returns those of all the files, or of as many as can be listed.
func (f *Folder) Names() (names []string) {
	l := listing{folders: map[string]bool{}}
	_ = f.list(&l, sdk.Caller{Admin: true}, []string{""})
	for _, entry := range l.entries {
		names = append(names, entry.Name)
	}
	return names
}
