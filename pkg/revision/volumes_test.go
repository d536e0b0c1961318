package revision

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func disk(name, size string) string {
	return "{metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}"
}

func TestVolumesAndTheDataMountAreOfTheRevision(t *testing.T) {
	hash := func(more string) string { return layoutOf(t, parse(t, "template: "+pod+"\n"+more)).Revision.Hash }
	volumes := func(all ...string) string { return "volumeClaimTemplates: [" + strings.Join(all, ",") + "]" }
	for name, tc := range map[string]struct {
		a, b string
		same bool
	}{
		"an empty list":           {"", volumes(), true},
		"what is delivered":       {"", "deliver: [{kind: Service, name: a}]", true},
		"the order of volumes":    {volumes(disk("a", "1Gi"), disk("b", "1Gi")), volumes(disk("b", "1Gi"), disk("a", "1Gi")), true},
		"the spelling of a size":  {volumes(disk("a", "1Gi")), volumes(disk("a", "1024Mi")), true},
		"the spelling of a mount": {"claimData: {mountPath: /a}", "claimData: {mountPath: /a/}", true},
		"a volume":                {"", volumes(disk("a", "1Gi")), false},
		"a size":                  {volumes(disk("a", "1Gi")), volumes(disk("a", "2Gi")), false},
		"a mount":                 {"", "claimData: {mountPath: /a}", false},
	} {
		if same := hash(tc.a) == hash(tc.b); same != tc.same {
			t.Errorf("%s: the hash stays: %t", name, same)
		}
	}
}

func TestARolesVolumeTakesThePlaceOfThePoolsAndIsStored(t *testing.T) {
	layout, err := Decode(layoutOf(t, parse(t, "volumeClaimTemplates: ["+disk("a", "1Gi")+","+disk("b", "1Gi")+"]\n"+
		"roles: [{name: x, template: "+pod+"}, {name: z, template: "+pod+", volumeClaimTemplates: ["+disk("b", "2Gi")+"]}]")).Revision)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for place := range layout.Places {
		for _, v := range layout.VolumesAt(place) {
			got = append(got, v.Name+" "+v.Spec.Resources.Requests.Storage().String())
		}
	}
	if diff := cmp.Diff([]string{"a 1Gi", "b 1Gi", "a 1Gi", "b 2Gi"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInVolumesAreNamed(t *testing.T) {
	for volumes, want := range map[string]string{
		disk("A", "1Gi"):                               "[0].metadata.name",
		disk(DataVolume, "1Gi"):                        "belongs to Atoll",
		disk("a", "1Gi") + "," + disk("a", "2Gi"):      "[1].metadata.name: another entry",
		disk("a", "0"):                                 "[0].spec.resources.requests.storage",
		"{metadata: {name: a}}":                        "[0].spec.accessModes",
		"{metadata: {name: a}, spek: {}}":              "[0].spek: unknown field",
		"{metadata: {name: a}, spec: {volumeName: v}}": "[0].spec.volumeName",
	} {
		if _, err := Compile(parse(t, "template: "+pod+"\nvolumeClaimTemplates: ["+volumes+"]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", volumes, err, want)
		}
	}
}
