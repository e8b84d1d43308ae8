package kube

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/vrepro/vrepro/internal/sim/recording"
)

// replayer spares the API server a request that it has answered in another world with the same past. It writes what
// was stored then straight into etcd, so the plane is at all times as if the request had been made.
type replayer struct {
	*follower
	next   http.RoundTripper
	cursor *recording.Cursor
	name   string
	// revisions are those at which the world's objects have changed. Their positions are the same in every world.
	revisions []int64
	// exchange is the one under way, if it is to be recorded.
	exchange *recording.Exchange
	key      recording.Key
}

var resourceVersion = regexp.MustCompile(`"resourceVersion":"\d+"`)

func (r *replayer) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.commit(); !r.cursor.Active() || request.Method == http.MethodGet {
		return r.next.RoundTrip(request)
	}
	var err error
	if r.key, err = r.keyOf(request); err != nil {
		return nil, err
	}
	if recorded, ok := r.cursor.Replay(r.key); ok {
		return r.replay(request, recorded)
	}
	response, err := r.next.RoundTrip(request)
	if err != nil {
		r.cursor.Stop()
		return nil, err
	}
	r.exchange = &recording.Exchange{Status: response.StatusCode}
	r.exchange.Reply, err = io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(r.exchange.Reply))
	return response, err
}

// keyOf adds the time and the webhooks that are down, since no earlier request need show those.
func (r *replayer) keyOf(request *http.Request) (key recording.Key, err error) {
	hash := sha256.New()
	fmt.Fprintln(hash, r.name, r.clock().UnixNano(), r.plane.Routes.Down(), request.Method, request.URL.RequestURI(), request.Header.Get("Content-Type"))
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return key, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		hash.Write(resourceVersion.ReplaceAllFunc(body, func(field []byte) []byte {
			revision, _ := strconv.ParseInt(string(bytes.Trim(field[len(`"resourceVersion":`):], `"`)), 10, 64)
			position, found := slices.BinarySearch(r.revisions, revision)
			return fmt.Append(nil, position, found)
		}))
	}
	return recording.Key(hash.Sum(nil)), nil
}

func (r *replayer) replay(request *http.Request, recorded recording.Exchange) (*http.Response, error) {
	var revision int64
	for _, write := range recorded.Writes {
		op := clientv3.OpDelete(write.Key)
		if len(write.Value) > 0 {
			op = clientv3.OpPut(write.Key, string(shiftTimes(write.Value, r.StoredOffset())))
		}
		done, err := r.plane.Etcd.Txn(request.Context()).Then(op).Commit()
		if err != nil {
			r.cursor.Stop()
			return nil, err
		}
		revision = done.Header.Revision
	}
	reply := resourceVersion.ReplaceAllLiteral(recorded.Reply, fmt.Appendf(nil, `"resourceVersion":"%d"`, revision))
	return &http.Response{
		StatusCode: recorded.Status, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(reply)), Request: request,
	}, nil
}

// see is shown every change in etcd. One that no request of the world accounts for ends its sharing.
func (r *replayer) see(event *clientv3.Event) {
	key := string(event.Kv.Key)
	switch {
	case !r.cursor.Active() || r.plane.IsHousekeeping(key):
	case r.actor == "" || !r.plane.IsWorldKey(key):
		r.cursor.Stop()
	default:
		r.revisions = append(r.revisions, event.Kv.ModRevision)
		if r.exchange != nil {
			r.exchange.Writes = append(r.exchange.Writes, recording.Write{Key: key, Value: shiftTimes(event.Kv.Value, -r.StoredOffset())})
		}
	}
}

// commit records the exchange under way, once its writes have been taken in.
func (r *replayer) commit() {
	if r.exchange != nil && r.cursor.Active() {
		r.cursor.Record(r.key, *r.exchange)
	}
	r.exchange = nil
}
