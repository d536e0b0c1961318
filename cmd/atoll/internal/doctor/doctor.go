// Package doctor checks an install, on the hub or on a member, and says what to do about each fault. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/internal/term"
)

// Result is how a check came out.
type Result string

// The results. Only Fail makes the install unhealthy.
const (
	OK   Result = "ok"
	Warn Result = "warn"
	Fail Result = "fail"
	// Skipped is a check that the user lacks the rights for.
	Skipped Result = "skipped"
)

// Finding is the outcome of one check.
type Finding struct {
	Check   string `json:"check"`
	Result  Result `json:"result"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Report is every finding, in the order of the checks.
type Report struct {
	// Side is hub or member, and empty where Atoll is not installed.
	Side     string    `json:"side"`
	Findings []Finding `json:"findings"`
}

type check struct {
	name string
	run  func(context.Context) (Finding, error)
}

type doctor struct {
	client *source.Cluster
	// namespace is Atoll's own.
	namespace string
	// reinstall is the command that mends this side's CRDs and RBAC.
	reinstall string
	// listed has the Pools and Claims, once a check has needed them.
	listed *overview.Objects
}

// Examine runs the checks that suit the cluster. Its error is an API server that does not answer at all.
func Examine(ctx context.Context, c *source.Cluster, namespace string) (Report, error) {
	d := &doctor{client: c, namespace: namespace, reinstall: "atoll install"}
	_, notHub := c.IsObjectNamespaced(&atoll.Pool{})
	if notHub != nil && !meta.IsNoMatchError(notHub) {
		return Report{}, notHub
	}
	if notHub == nil {
		return run(ctx, "hub", []check{
			{"CRDs", d.crds(deploy.Hub())}, {"RBAC", d.rbac(deploy.Hub())}, {"hub", d.hub},
			{"members", d.members}, {"nodes", d.nodes}, {"node Leases", d.nodeLeases}, {"versions", d.versions}, {"orphans", d.orphans},
			{"Pools", d.pools}, {"Pod Security", d.podSecurityOfFleet}, {"delivery", d.delivery},
			{"delivered", d.judging(deliveredVerdict)}, {"teams", d.judging(teamsVerdict)}, {"gateway", d.gateway},
		}), nil
	}
	if _, err := c.IsObjectNamespaced(&work.Share{}); meta.IsNoMatchError(err) {
		return Report{Findings: []Finding{{"CRDs", Fail, "this cluster is neither a hub nor a member",
			"check --kubeconfig and --context, or run atoll install, with --member on a member"}}}, nil
	}
	d.reinstall += " --member"
	return run(ctx, "member", []check{
		{"CRDs", d.crds(deploy.Member())}, {"RBAC", d.rbac(deploy.Member())}, {"agent", d.leader("atoll-agent-leader", "agent")}, {"shares", d.shares},
		{"Pod Security", d.podSecurityHere},
	}), nil
}

func run(ctx context.Context, side string, checks []check) Report {
	report := Report{Side: side}
	for _, c := range checks {
		finding, err := c.run(ctx)
		if apierrors.IsForbidden(err) {
			finding = Finding{Result: Skipped, Message: err.Error(), Remedy: "run it as the cluster's administrator"}
		} else if err != nil {
			finding = Finding{Result: Fail, Message: err.Error()}
		}
		finding.Check = c.name
		report.Findings = append(report.Findings, finding)
	}
	return report
}

// verdict is OK with no culprits, and otherwise names them.
func verdict(fine string, result Result, fault string, culprits []string, remedy string) Finding {
	if len(culprits) == 0 {
		return Finding{Result: OK, Message: fine}
	}
	return Finding{Result: result, Message: fmt.Sprintf("%s: %s", fault, term.Some(culprits)), Remedy: remedy}
}

// Failures counts the checks that failed.
func (r *Report) Failures() (n int) {
	for _, f := range r.Findings {
		if f.Result == Fail {
			n++
		}
	}
	return n
}

// Write adds the Report to a page.
func (r *Report) Write(page *term.Page) {
	if r.Side != "" {
		page.Linef("This cluster is a %s.", r.Side)
	}
	var rows []term.Row
	for _, f := range r.Findings {
		rows = append(rows, term.Row{strings.ToUpper(string(f.Result)), f.Check, f.Message})
		if f.Remedy != "" {
			rows = append(rows, term.Row{"", "", "To do: " + f.Remedy})
		}
	}
	page.Table("", rows)
}
