package unpack

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

var (
	// mailStart matches two headers of a saved message, or an mbox's separator and one.
	mailStart = regexp.MustCompile(`(?i)^\s*(From .*|(Received|Return-Path|Delivered-To|From|To|Date|Subject|Message-ID|MIME-Version|Content-Type|(X|ARC|DKIM|Authentication)-[\w-]+):.*)[\r\n]([ \t]|[\w-]+:)`)
	// spacesOnly is a line that an editor has padded, which would no longer end the headers.
	spacesOnly = regexp.MustCompile(`(?m)^[ \t]+\r?$`)
	// mboxSeparator is the line above each message, which ends in its date.
	mboxSeparator = regexp.MustCompile(`(?m)^From \S+ .*\d\d:\d\d.*\n`)
)

// mail reads a saved message, or an mbox of them, like an archive of its parts. Headers that were pasted above a text,
// with nothing to decode, stay text.
func (w *walker) mail(in input) error {
	data, err := w.readAll(in, nil)
	if err != nil {
		return err
	}
	// A part states its own encoding, unless an editor has saved the whole file again.
	if data[0] > '~' {
		data = decode(data)
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	messages := []string{string(spacesOnly.ReplaceAll(bytes.TrimLeft(data, " \r\n"), nil))}
	if strings.HasPrefix(messages[0], "From ") {
		messages = mboxSeparator.Split(messages[0], -1)
	}
	for i, text := range messages {
		part := input{path: in.path, depth: in.depth}
		if len(messages) > 1 {
			part.path = in.entry(fmt.Sprint("message-", i))
		}
		message, err := mail.ReadMessage(strings.NewReader(text))
		switch {
		case text == "":
		case err == nil && message.Header.Get("Content-Type")+message.Header.Get("Content-Transfer-Encoding") != "":
			w.yield(File{Path: part.entry("subject"), Text: decode([]byte(headerText(message.Header.Get("Subject"))))})
			w.part(part, "body", textproto.MIMEHeader(message.Header), message.Body)
		case err != nil && strings.Contains(text, "\nContent-Transfer-Encoding:"):
			w.yield(File{Path: part.path, Err: errors.New("the mail's headers are broken, so its MIME parts were not decoded; save its text and attachments as files")})
		default:
			w.yield(File{Path: part.path, Text: decode([]byte(text))})
		}
	}
	return nil
}

// headerText leaves a header as it is if it cannot be decoded.
func headerText(value string) string {
	text, err := (&mime.WordDecoder{CharsetReader: charset.NewReaderLabel}).DecodeHeader(value)
	if err != nil {
		return value
	}
	return text
}

// part reads one part of a message. It has the name unless it is an attachment with its own.
func (w *walker) part(message input, name string, header textproto.MIMEHeader, body io.Reader) {
	// A part whose type is missing or malformed is judged by its content.
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	path := message.entry(cmp.Or(headerText(cmp.Or(disposition["filename"], parameters["name"])), name))
	if !w.admit(path, true) {
		return
	}
	switch strings.ToLower(strings.TrimSpace(header.Get("Content-Transfer-Encoding"))) {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, transform.NewReader(body, runes.Remove(runes.In(unicode.White_Space))))
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	var err error
	if label := parameters["charset"]; label != "" && !strings.EqualFold(label, "us-ascii") {
		body, err = charset.NewReaderLabel(label, body)
	}
	switch {
	case err != nil:
	case strings.HasPrefix(mediaType, "multipart/"):
		err = w.parts(message, name, multipart.NewReader(body, parameters["boundary"]), mediaType == "multipart/alternative")
	case mediaType == "text/html":
		err = w.convert(input{path: path}, body, htmlText)
	case strings.EqualFold(parameters["format"], "flowed"):
		err = w.convert(input{path: path}, body, unflowed)
	default:
		w.visit(path, mimeErrors{body}, 0, message.depth+1)
	}
	if err != nil && w.fatal == nil {
		w.yield(File{Path: path, Err: fmt.Errorf("decode a MIME part of the mail: %w", err)})
	}
}

// parts takes only the first of alternatives, which is the plainest.
func (w *walker) parts(message input, name string, reader *multipart.Reader, alternatives bool) error {
	const deepest = 16
	if strings.Count(name, ".") > deepest {
		return fmt.Errorf("its parts are nested more than %d deep", deepest)
	}
	for i := 1; w.fatal == nil; i++ {
		part, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a message that was cut short.
			break
		} else if err != nil {
			return err
		}
		// Apple Mail puts attachments inside an alternative.
		if kind := strings.ToLower(part.Header.Get("Content-Type")); i == 1 || !alternatives || strings.HasPrefix(kind, "multipart/mixed") {
			w.part(message, fmt.Sprintf("%s.%d", name, i), part.Header, part)
		}
	}
	return nil
}

// mimeErrors says where a decoder's error comes from.
type mimeErrors struct{ io.Reader }

func (m mimeErrors) Read(buffer []byte) (int, error) {
	n, err := m.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("decode a MIME part of the mail: %w", err)
	}
	return n, err
}

// unflowed joins the lines that the sender wrapped, which end in a space, and drops the space that it put before others.
func unflowed(text []byte) []byte {
	var plain []byte
	wrapped := false
	for line := range bytes.Lines(text) {
		if line = bytes.TrimRight(line, "\r\n"); wrapped {
			line = bytes.TrimLeft(line, ">")
		}
		if len(line) == 0 || line[0] != '>' {
			line = bytes.TrimPrefix(line, []byte(" "))
		}
		if plain, wrapped = append(plain, line...), bytes.HasSuffix(line, []byte(" ")) && len(bytes.Trim(line, "> -")) > 0; !wrapped {
			plain = append(plain, '\n')
		}
	}
	return plain
}
