package vcenter

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter/access"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
)

// Call is one request that reached a link. It holds nothing that differs between equal runs.
type Call struct {
	At     time.Time `json:"at"`
	Client string    `json:"client"`
	// Method is a SOAP method name, or a REST verb and path without identifiers.
	Method string `json:"method"`
	// Target is the name of the entity called, if it has one.
	Target string `json:"target"`
	// Outcome is "ok", a fault's type name, an HTTP status, or the link's Condition.
	Outcome string `json:"outcome"`
}

// server takes a call past access control and the call faults to the inventory.
type server struct {
	options Options
	access  *access.Control

	// mu admits one call at a time.
	mu        sync.Mutex
	closed    bool
	backend   *inventory.Backend
	faults    callfault.List
	downUntil time.Time
	// serving is the call that the backend is working on.
	serving *wire.Request
	// slowFor is how long its task is to run, and slowTasks counts those that run.
	slowFor   time.Duration
	slowTasks int
}

func newServer(options Options) (_ *server, err error) {
	s := &server{options: options, access: access.New(options.Password)}
	s.options.Inventory = inventory.Inventory{}
	s.backend, err = inventory.New(inventory.Options{
		Inventory: options.Inventory, Dir: options.Dir,
		ValidLogin: func(login *types.Login) bool { return s.access.ValidLogin(s.serving, login) },
		FailTask: func() types.BaseMethodFault {
			if fault := s.faults.Take(s.serving, callfault.FailTask); fault != nil {
				return fault.MethodFault()
			}
			return nil
		},
		SlowTask: s.takeSlowTask,
	})
	s.faults.Subjects = s.backend.Subjects
	return s, err
}

func (s *server) locked(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	return do()
}

// serve answers a request, and waits for all that it sets off. waitsOn is set for a process on the world's clock.
func (s *server) serve(req *wire.Request, waitsOn Scheduler) (answer *wire.Reply, caused inventory.Effects, err error) {
	// The engine is asked before the lock is taken, so that the two need no lock order.
	answer, req.At = httptest.NewRecorder(), s.options.Scheduler.Now()
	var polls bool
	err = s.locked(func() error {
		if req.IsSOAP() && bytes.Contains(req.Body, []byte("Task")) {
			s.backend.StampHistory(s.options.Publish)
		}
		s.backend.EndSessions(s.access.Touch(req))
		s.serving = req
		switch {
		case req.Scheduled && req.At.Before(s.downUntil):
			answer.WriteHeader(http.StatusServiceUnavailable)
		case req.Scheduled && s.access.Refuse(answer, req, s.backend.View):
		case s.faults.Answer(answer, req):
			s.endDisownedSession(answer, req)
		case req.IsLongPoll():
			polls = true
			// A fake that waits for a slow task has to give the clock its turn.
			if s.slowTasks > 0 && req.Scheduled && req.HasPass {
				waitsOn = s.options.Scheduler
			}
		default:
			caused = s.carryOut(answer, req)
		}
		return nil
	})
	switch {
	case polls && waitsOn != nil && req.Method == "WaitForUpdatesEx":
		answer, err = s.pollOnWorldClock(req, waitsOn)
	case polls:
		s.backend.ServeLongPoll(answer, req)
	}
	return answer, caused, err
}

// endDisownedSession makes a call fault true that says the caller has no session. vCenter would refuse a second login to it.
func (s *server) endDisownedSession(answer *wire.Reply, req *wire.Request) {
	if req.LoggedIn && (answer.Code == http.StatusUnauthorized || wire.Outcome(answer) == "NotAuthenticated") {
		s.backend.EndSessions([]string{req.SessionKey()})
		s.access.SyncSessions(s.backend.SessionKeys(), req)
	}
}

func (s *server) carryOut(answer *wire.Reply, req *wire.Request) (caused inventory.Effects) {
	if req.IsSOAP() {
		if caused = s.backend.ServeSOAP(answer, req); caused.Slow != nil {
			s.finishLater(caused.Slow)
		}
	} else {
		s.backend.ServeREST(answer, req)
	}
	if req.This.Type == "SessionManager" || req.HTTP.URL.Path == wire.SessionPath {
		s.access.SyncSessions(s.backend.SessionKeys(), req)
	}
	if req.Method == "Login" && wire.Outcome(answer) == "InvalidLogin" {
		answer.Body.Reset() // It has vcsim's own text.
		wire.WriteFault(answer, &types.InvalidLogin{}, access.InvalidLoginText)
	}
	return caused
}

func (s *server) report(req *wire.Request, outcome string, caused inventory.Effects) {
	if s.locked(func() error { return nil }) != nil {
		return
	}
	s.options.OnCall(Call{
		At: s.options.Scheduler.Now(), Client: req.Client, Method: req.Method, Target: req.Target, Outcome: outcome,
	})
	s.reportEffects(caused)
}

func (s *server) reportEffects(caused inventory.Effects) {
	for _, task := range caused.Tasks {
		s.options.OnTask(task)
	}
	for _, uuid := range caused.VMs {
		s.options.OnVM(uuid)
	}
}
