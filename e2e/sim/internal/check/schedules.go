package check

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// ScheduledBind is reached when a replica is bound while a schedule sets its Pool's size.
const ScheduledBind = "a bind under a schedule"

// asScheduled returns a Pool, which may be nil, with the size that it has now. Each schedule is named after its one start.
func (c *Checker) asScheduled(obj *atoll.Pool) *atoll.Pool {
	if obj == nil {
		return nil
	}
	for _, s := range obj.Spec.Schedules {
		start, _ := strconv.ParseInt(strings.Split(s.Name, "-")[0], 10, 64)
		if since := c.now().Sub(time.Unix(start, 0)); since >= 0 && since < s.Duration.Duration {
			obj = obj.DeepCopy()
			if obj.Spec.Replicas = cmp.Or(s.Replicas, obj.Spec.Replicas); s.Buffer != nil {
				obj.Spec.Buffer.Min = *s.Buffer.Min
			}
			break
		}
	}
	return obj
}

// ClockStruck records that a schedule may have begun or ended, which is as if a user had changed the Pool.
func (c *Checker) ClockStruck() {
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		if len(obj.Spec.Schedules) > 0 {
			c.onSpec(c.asScheduled(obj), false)
		}
	}
}
