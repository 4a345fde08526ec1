package nodeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/boundedjson"
)

// maxBody is several times the advert of a 64-rail node.
const maxBody = 8 << 20

// Client calls other nodes' APIs.
type Client struct {
	http   *http.Client
	scheme string
}

// NewClient returns a client whose calls take at most timeout. It follows no redirect,
// and uses no proxy that its credentials do not name. They may be nil.
func NewClient(timeout time.Duration, credentials *Credentials) *Client {
	if credentials == nil {
		credentials = &Credentials{transport: &http.Transport{IdleConnTimeout: time.Minute, DisableCompression: true}}
	}
	scheme := "http"
	if credentials.tls {
		scheme = "https"
	}
	return &Client{scheme: scheme, http: &http.Client{
		Timeout: timeout, Transport: credentials,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Page returns the URL of a node's status page.
func (c *Client) Page(address string) string {
	return (&url.URL{Scheme: c.scheme, Host: address, Path: "/"}).String()
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Advert fetches a node's advert, with its receipts for our session.
func (c *Client) Advert(ctx context.Context, address string, session uint64) (*snapshot.Advert, error) {
	query := "session=" + strconv.FormatUint(session, 16)
	content, err := c.call(ctx, http.MethodGet, url.URL{Host: address, Path: advertPath, RawQuery: query}, nil)
	if err != nil {
		return nil, err
	}
	return ParseAdvert(content)
}

// ParseAdvert reads an advert, and refuses one that is not safe to act on.
func ParseAdvert(content []byte) (*snapshot.Advert, error) {
	var advert snapshot.Advert
	if err := decode(content, &advert); err != nil {
		return nil, err
	}
	if err := vet(&advert); err != nil {
		return nil, fmt.Errorf("its advert is refused: %w", err)
	}
	return &advert, nil
}

// Faults fetches what a node knows against itself.
func (c *Client) Faults(ctx context.Context, address string) (*snapshot.OwnFaults, error) {
	content, err := c.call(ctx, http.MethodGet, url.URL{Host: address, Path: faultsPath}, nil)
	if err != nil {
		return nil, err
	}
	var own snapshot.OwnFaults
	return &own, decode(content, &own)
}

// Connect asks a node for RC queue pairs.
func (c *Client) Connect(ctx context.Context, address string, request snapshot.ConnectRequest) (reply snapshot.ConnectReply, err error) {
	err = c.post(ctx, address, connectPath, request, &reply)
	return reply, err
}

// Annex asks a node to open what only a check probes.
func (c *Client) Annex(ctx context.Context, address string, request snapshot.AnnexRequest) (annex snapshot.Annex, err error) {
	if err = c.post(ctx, address, annexPath, request, &annex); err == nil && annex.Management != nil {
		err = vet(annex.Management)
	}
	if err != nil {
		return snapshot.Annex{}, err
	}
	return annex, nil
}

func (c *Client) post(ctx context.Context, address, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	content, err := c.call(ctx, http.MethodPost, url.URL{Host: address, Path: path}, body)
	if err != nil {
		return err
	}
	return decode(content, answer)
}

func (c *Client) call(ctx context.Context, method string, target url.URL, body []byte) ([]byte, error) {
	target.Scheme = c.scheme
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if errors.Is(err, http.ErrSchemeMismatch) {
		return nil, errors.New("it does not use TLS, and --peer.http-config has a tls_config")
	} else if err != nil {
		return nil, WithoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxBody+1))
}

// refusal gives the cause of the answers that a difference in the settings brings.
func refusal(response *http.Response) error {
	const enough = 100 // bytes
	body, _ := io.ReadAll(io.LimitReader(response.Body, enough))
	switch {
	case response.StatusCode == http.StatusBadRequest && bytes.Contains(body, []byte("HTTPS")):
		return errors.New("it uses TLS; give --peer.http-config a file with a tls_config")
	case response.StatusCode == http.StatusUnauthorized:
		return errors.New("it wants a password, and --peer.http-config has none or a wrong one")
	default:
		return statusError(response.StatusCode)
	}
}

type statusError int

func (s statusError) Error() string { return fmt.Sprint("it answers with HTTP status ", int(s)) }

func decode(content []byte, answer any) error {
	const budget = maxBody // a list grows by doubling, so it takes several times that
	return decodeWith(func(content []byte, answer any) error { return boundedjson.Unmarshal(content, answer, budget) }, content, answer)
}

func decodeWith(unmarshal func([]byte, any) error, content []byte, answer any) error {
	if len(content) > maxBody {
		return fmt.Errorf("its answer is over %d MiB", maxBody>>20)
	}
	if err := unmarshal(content, answer); err != nil {
		return fmt.Errorf("its answer is not Railscope's: %w", err)
	}
	return nil
}
