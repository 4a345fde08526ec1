package nodeapi

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoSlipShowsASecret(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for text, want := range map[string]string{
		"basic_auth:\n  password:hunter2\n":                              "line 2 has a value of the wrong type",
		"basic_auth: {username: a, hunter2}\n":                           "line 1 has a key that is not known",
		"basic_auth: {username: a, password:hunter2}\n":                  "line 1 has a key that is not known",
		"basic_auth:\n  password: *hunter2\n":                            "needs quotes",
		"basic_auth:\n  password: !hunter2 [\n":                          "is not valid YAML",
		"hunter2: a\nhunter2: b\n":                                       "line 1 has a key",
		"proxy_url: http://a:hunter2@%zz\n":                              "is not shown",
		"basic_auth: {username: a, password_file: hunter2}\n":            "the file of the password cannot be read: no such file",
		"authorization: {credentials_file: hunter2}\n":                   "the file of the credentials cannot be read: no such file",
		"tls_config: {ca_file: hunter2}\n":                               "cannot be read: no such file",
		"basic_auth: {username: a, password: hunter2, password_file: b}": "in two ways",
	} {
		path := filepath.Join(t.TempDir(), "peer.yml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		credentials, err := LoadCredentials(path)
		if err == nil {
			client := NewClient(0, credentials)
			_, err = client.Faults(t.Context(), server.Listener.Addr().String())
			client.Close()
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestADifferenceInTLSIsNamed(t *testing.T) {
	secure, plain := httptest.NewTLSServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer secure.Close()
	defer plain.Close()
	for want, test := range map[string]struct {
		*httptest.Server
		credentials *Credentials
	}{"it uses TLS": {secure, nil}, "it does not use TLS": {plain, &Credentials{&http.Transport{}, true}}} {
		client := NewClient(0, test.credentials)
		if _, err := client.Faults(t.Context(), test.Listener.Addr().String()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
		client.Close()
	}
}
