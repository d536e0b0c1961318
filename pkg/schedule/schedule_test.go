package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func lasting(name, start, zone string, d time.Duration) atoll.Schedule {
	return atoll.Schedule{Name: name, Start: start, TimeZone: zone, Duration: metav1.Duration{Duration: d}}
}

func TestWhenAScheduleIsActive(t *testing.T) {
	const layout = "2006-01-02 15:04"
	office, night := lasting("s", "0 8 * * 1-5", "Europe/Berlin", 10*time.Hour), lasting("s", "30 2 * * *", "Europe/Berlin", 20*time.Minute)
	for name, tc := range map[string]struct {
		schedule       atoll.Schedule
		now, changesAt string
		active         bool
	}{
		"just before":                    {office, "2027-03-26 06:59", "2027-03-26 07:00", false},
		"at its start":                   {office, "2027-03-26 07:00", "2027-03-26 17:00", true},
		"at its end, before summer time": {office, "2027-03-26 17:00", "2027-03-29 06:00", false},
		"a start that is skipped":        {night, "2027-03-28 00:00", "2027-03-28 01:00", false},
		"just after the skip":            {night, "2027-03-28 01:10", "2027-03-28 01:20", true},
		"a repeated start, first":        {night, "2027-10-31 00:40", "2027-10-31 00:50", true},
		"a repeated start, second":       {night, "2027-10-31 01:40", "2027-11-01 01:30", false},
		"skipped in the west":            {lasting("s", "30 2 * * *", "America/New_York", time.Hour), "2027-03-14 06:00", "2027-03-14 07:00", false},
		"in UTC, by a word":              {lasting("s", " @daily ", "", time.Hour), "2027-01-01 00:30", "2027-01-01 01:00", true},
	} {
		table, err := Parse([]atoll.Schedule{tc.schedule})
		now, _ := time.Parse(layout, tc.now)
		if active, at := table.At(now); err != nil || (active != "") != tc.active || at.UTC().Format(layout) != tc.changesAt {
			t.Errorf("%s: %q is active until %s, with error %v; want %t until %s", name, active, at.UTC(), err, tc.active, tc.changesAt)
		}
	}
}

func TestNothingChangesBeforeTheTimeThatIsGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) atoll.Schedule {
			return lasting(name, rapid.SampledFrom([]string{"30 2 * * *", "0 0 * * 0", "*/20 1-3 * * *"}).Draw(t, "start"),
				rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"}).Draw(t, "zone"), time.Duration(rapid.IntRange(1, 2000).Draw(t, "minutes"))*time.Minute)
		}
		table, _ := Parse([]atoll.Schedule{draw("a"), draw("b")})
		change, _ := time.Parse(time.DateOnly, rapid.SampledFrom([]string{"2027-03-27", "2027-04-03", "2027-09-04", "2027-10-02", "2027-10-30"}).Draw(t, "day"))
		now := change.Add(time.Duration(rapid.IntRange(0, 48*60).Draw(t, "now")) * time.Minute)
		active, changesAt := table.At(now)
		if last, _ := table.At(changesAt.Add(-time.Second)); !changesAt.After(now) || last != active {
			t.Fatalf("%q is active at %s until %s, and %q just before that", active, now, changesAt, last)
		}
	})
}

func TestAMistakeIsNamedAndTheOthersApply(t *testing.T) {
	for _, tc := range []struct{ start, zone, want string }{
		{"0 8 * *", "", "[0].start"},
		{"0 25 * * *", "", "above maximum"},
		{"0 0 30 2 *", "", "no time that ever comes"},
		{"@every 1h", "", "no time that ever comes"},
		{"TZ=Europe/Berlin", "", "belongs in timeZone"},
		{"0 8 * * *", "Berlin", `[0].timeZone: "Berlin"`},
		{"0 8 * * *", "Local", "[0].timeZone"},
	} {
		table, err := Parse([]atoll.Schedule{lasting("bad", tc.start, tc.zone, time.Hour), lasting("good", "* * * * *", "", time.Hour)})
		if active, _ := table.At(time.Unix(1e9, 0)); err == nil || !strings.Contains(err.Error(), tc.want) || active != "good" {
			t.Errorf("%q in %q: %q is active, with the error %v; want %q", tc.start, tc.zone, active, err, tc.want)
		}
	}
}

func TestAScheduleReplacesOnlyWhatItGives(t *testing.T) {
	spec := &atoll.PoolSpec{
		Replicas: new(int32(1)), Buffer: &atoll.Buffer{Min: 2, Max: new(int32(10)), Percent: 50},
		Schedules: []atoll.Schedule{{Name: "day", Buffer: &atoll.ScheduledBuffer{Min: new(int32(40))}}},
	}
	want := spec.DeepCopy()
	want.Buffer.Min, want.Buffer.Max = 40, new(int32(40))
	if diff := cmp.Diff(want, Apply(spec, "day")); diff != "" || spec.Buffer.Min != 2 {
		t.Error(diff)
	}
}
