package nodeapi

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"

	"github.com/railscope/railscope/internal/text/textfile"
)

// Credentials are the client's side of TLS and authentication.
type Credentials struct {
	transport http.RoundTripper
	tls       bool
}

// LoadCredentials reads a file in the form of Prometheus's http_config. With a
// tls_config in it, even an empty one, peers are called over HTTPS.
func LoadCredentials(path string) (*Credentials, error) {
	const maxSize = 1 << 20
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	var keys map[string]yaml.Node
	settings, err := config.LoadHTTPConfig(text)
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &keys)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, WithoutSecrets(err))
	}
	settings.SetDirectory(filepath.Dir(path))
	c := &Credentials{}
	_, c.tls = keys["tls_config"]
	c.transport, err = config.NewRoundTripperFromConfig(*settings, "railscope", config.WithIdleConnTimeout(time.Minute),
		config.WithHTTP2Disabled())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, WithoutSecrets(err))
	}
	return c, nil
}

// RoundTrip implements http.RoundTripper. The files with the secrets are read for each request.
func (c *Credentials) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	if _, ofFile := errors.AsType[*fs.PathError](err); ofFile {
		return nil, WithoutSecrets(err)
	}
	return response, err
}

// CloseIdleConnections is what http.Client calls.
func (c *Credentials) CloseIdleConnections() {
	(&http.Client{Transport: c.transport}).CloseIdleConnections()
}

// WithoutSecrets words an error about a file of settings anew, with none of the file's text. The libraries quote keys, values
// and paths, and after a slip any of those may be a password.
func WithoutSecrets(err error) error {
	text := err.Error()
	if ofFile, ok := errors.AsType[*fs.PathError](err); ok {
		what := regexp.MustCompile(`password|username|credentials|client secret|client key|client cert|CA cert|headers|key_file|cert_file`)
		before, _, _ := strings.Cut(text, ofFile.Path)
		return fmt.Errorf("the file of the %s cannot be read: %w", firstMatch(what, before, "settings, or one that it names,"), ofFile.Err)
	}
	line := firstMatch(regexp.MustCompile(`line \d+`), text, "it")
	for _, cause := range [][2]string{
		{"not found in type", "has a key that is not known there"},
		{"already", "has a key twice"},
		{"cannot unmarshal", "has a value of the wrong type; a colon needs a space after it"},
		{"unknown anchor", "has a value that starts with *, which needs quotes"},
		{"yaml:", "is not valid YAML; check the indentation, and put quotes around values"},
		{"at most one of", "gives one setting in two ways"},
		{"tls: ", "names a certificate and a key that are not valid, or do not match"},
		{"unable to use specified", "names a certificate or a key that is not valid"},
		{"bcrypt", "has a password that is no bcrypt hash"},
		{"missing one of", "lacks a certificate or its key"},
		{"exactly one of", "lacks a certificate or its key"},
	} {
		if strings.Contains(text, cause[0]) {
			return errors.New(line + " " + cause[1])
		}
	}
	return errors.New(line + " has a setting that is not valid. The text is not shown, as it may hold a secret")
}

func firstMatch(pattern *regexp.Regexp, text, otherwise string) string {
	if match := pattern.FindString(text); match != "" {
		return match
	}
	return otherwise
}

// WithoutURL returns the cause of a failed request. Its URL says nothing that the caller does not know, and may hold a token.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
