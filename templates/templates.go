// Package templates holds the widget, as built from widget/, and the built-in UI
// templates.
package templates

import "embed"

// Widget is the one page that renders every view.
//
//go:embed widget/dist/widget.html
var Widget string

// Host is a script that lets a web page show the widget in frames.
//
//go:embed widget/dist/host.js
var Host string

// Chat is the script of the console's chat.
//
//go:embed widget/dist/chat.js
var Chat string

// Catalog describes, as JSON, what the widget can render.
//
//go:embed widget/dist/catalog.json
var Catalog string

// UI has one JSON file for each built-in template, in the folder ui.
//
//go:embed ui/*.json
var UI embed.FS
