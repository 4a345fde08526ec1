package host

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sys/unix"
)

func TestAWatcherThatEndsIsReportedAndRestarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		var kernel *io.PipeWriter
		refusals := 0
		n, err := watchNetwork(Procfs{}, log.NewLogfmtLogger(&logged), func() (events io.ReadCloser, err error) {
			refusals--
			if refusals >= 0 {
				return nil, unix.EMFILE
			}
			events, kernel = io.Pipe()
			return events, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer n.Close()

		refusals = 3
		kernel.CloseWithError(errors.New("the socket broke"))
		for second := range 4 {
			before := n.Generation()
			time.Sleep(time.Second + time.Millisecond)
			if n.Generation() == before {
				t.Errorf("in second %d without events, old answers are still trusted", second)
			}
		}
		synctest.Wait()
		if text := logged.String(); strings.Count(text, "the socket broke") != 1 || !strings.Contains(text, "reports changes again") {
			t.Errorf("the log is\n%s", text)
		}
		before := n.Generation()
		_, _ = kernel.Write([]byte("an event"))
		synctest.Wait()
		if n.Generation() == before {
			t.Error("the new subscription is not followed")
		}
	})
}
