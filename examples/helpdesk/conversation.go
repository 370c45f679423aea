package helpdesk

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
)

type comment struct {
	ID int `json:"id"`
	message
	CreatedAt time.Time `json:"created_at"`
}

// A message is the part of a comment that a caller writes.
type message struct {
	Body     string `json:"body"`
	Author   string `json:"author"`
	Internal bool   `json:"internal"`
}

type attachment struct {
	ID          int    `json:"id"`
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int    `json:"size"`

	content []byte
}

func (t *ticket) comment(m message, at time.Time) comment {
	c := comment{len(t.comments) + 1, m, at}
	t.comments, t.UpdatedAt = append(t.comments, c), at
	return c
}

func listComments(t *ticket, _ *http.Request) reply { return ok(map[string]any{"items": t.comments}) }

func addComment(t *ticket, r *http.Request) reply {
	m := message{Author: "support"}
	if err := decode(r, &m); err != nil {
		return invalid(err)
	}
	if err := errors.Join(required("body", m.Body), required("author", m.Author)); err != nil {
		return invalid(err)
	}
	return created(t.comment(m, now()))
}

func uploadAttachment(t *ticket, r *http.Request) reply {
	file, header, err := r.FormFile("file")
	if err != nil {
		return invalid(errors.New("the body must be multipart/form-data, with a part named file that has a filename"))
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return invalid(err)
	}
	a := attachment{
		ID:          len(t.Attachments) + 1,
		Filename:    strings.ToValidUTF8(header.Filename, "\ufffd"),
		ContentType: cmp.Or(strings.ToValidUTF8(header.Header.Get("Content-Type"), ""), "application/octet-stream"),
		Size:        len(content),
		content:     content,
	}
	t.Attachments, t.UpdatedAt = append(t.Attachments, a), now()
	return created(a)
}

func downloadAttachment(t *ticket, r *http.Request) reply {
	id := pathID(r, "attachment_id")
	if id < 1 || id > len(t.Attachments) {
		return notFound(r, "attachment_id")
	}
	a := t.Attachments[id-1]
	return reply{http.StatusOK, a.content, http.Header{
		"Content-Type":        {a.ContentType},
		"Content-Disposition": {mime.FormatMediaType("attachment", map[string]string{"filename": a.Filename})},
	}}
}
