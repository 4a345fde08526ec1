package nodeapi

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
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
	text, err := textfile.ReadFile(path, 1<<20)
	if err != nil {
		return nil, err
	}
	var keys map[string]yaml.Node
	settings, err := config.LoadHTTPConfig(text)
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &keys)
	}
	if err != nil {
		// The parser quotes values, and one may be a password.
		return nil, fmt.Errorf("%s: %s", path, regexp.MustCompile("`.*`").ReplaceAllString(textfile.Squeeze(err.Error()), "a value"))
	}
	settings.SetDirectory(filepath.Dir(path))
	c := &Credentials{}
	_, c.tls = keys["tls_config"]
	if c.transport, err = config.NewRoundTripperFromConfig(*settings, "peer", config.WithIdleConnTimeout(time.Minute),
		config.WithHTTP2Disabled()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}
