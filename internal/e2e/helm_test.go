//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// A release is a rendered chart.
type release struct {
	daemons    []apps.DaemonSet
	fleets     []apps.Deployment
	services   []core.Service
	dashboards []core.ConfigMap
	monitors   []monitoring.PodMonitor
	rules      []monitoring.PrometheusRule
}

// decode refuses any field that the API's type does not have.
func decode[T any](t *testing.T, into *[]T, document string) {
	t.Helper()
	var object T
	if err := yaml.UnmarshalStrict([]byte(document), &object); err != nil {
		t.Fatalf("%v in\n%.2000s", err, document)
	}
	*into = append(*into, object)
}

func renderChart(t *testing.T, values string) (r release) {
	t.Helper()
	// The packaged chart must hold the files that the links lead to.
	folder := t.TempDir()
	out := sh(t, `PATH=%[1]s/.cache/kubernetes/bin:$PATH; helm package %[1]s/deploy/helm/railscope --destination %[2]s >&2
		helm lint --strict --values %[3]s %[2]s/*.tgz >&2
		helm template gpus %[2]s/*.tgz --namespace monitoring --values %[3]s`, root, folder, writeFile(t, "values.yml", values))
	for document := range strings.SplitSeq(strings.TrimPrefix(out, "---\n")+"\n", "\n---\n") {
		switch _, kind, _ := strings.Cut(document, "apiVersion: "); strings.Join(strings.Fields(kind)[:3], " ") {
		case "apps/v1 kind: DaemonSet":
			decode(t, &r.daemons, document+"\n")
		case "apps/v1 kind: Deployment":
			decode(t, &r.fleets, document+"\n")
		case "v1 kind: Service":
			decode(t, &r.services, document+"\n")
		case "v1 kind: ConfigMap":
			decode(t, &r.dashboards, document+"\n")
		case "monitoring.coreos.com/v1 kind: PodMonitor":
			decode(t, &r.monitors, document+"\n")
		case "monitoring.coreos.com/v1 kind: PrometheusRule":
			decode(t, &r.rules, document+"\n")
		default:
			t.Fatalf("an object of another kind:\n%.500s", document)
		}
	}
	return r
}

func TestHelmChart(t *testing.T) {
	aside(t)
	r := renderChart(t, "{expect: full_mesh, fleet: {enabled: false}, podMonitor: {enabled: true}, prometheusRule: {enabled: true}}")
	boards, _ := filepath.Glob(root + "/dashboards/*.json")
	if got, want := fmt.Sprint(len(r.daemons), len(r.services), len(r.monitors), len(r.rules), len(r.dashboards)),
		fmt.Sprint(1, 1, 1, 2, len(boards)); got != want {
		t.Fatalf("the numbers of objects are %s, want %s", got, want)
	}
	pod, service := r.daemons[0].Spec.Template, r.services[0]
	container := pod.Spec.Containers[0]
	if !pod.Spec.HostNetwork || !*pod.Spec.SecurityContext.RunAsNonRoot || service.Spec.ClusterIP != core.ClusterIPNone ||
		!cmp.Equal(service.Spec.Selector, pod.Labels) || !cmp.Equal(r.monitors[0].Spec.Selector.MatchLabels, pod.Labels) ||
		*r.monitors[0].Spec.PodMetricsEndpoints[0].Port != container.Ports[0].Name ||
		!slices.Contains(container.Args, "--peer.dns="+service.Name+".monitoring.svc:14791") {
		t.Errorf("the pod, service and monitor do not fit: %+v", r)
	}
	help := sh(t, "%s serve --help", binary)
	for _, arg := range container.Args {
		if name, _, _ := strings.Cut(arg, "="); !strings.Contains(help, "  "+name+"=") {
			t.Errorf("serve does not take %s", arg)
		}
	}
	for _, rule := range r.rules {
		content, _ := os.ReadFile(root + "/alerts/railscope." + strings.TrimPrefix(rule.Name, "gpus-railscope-") + ".yml")
		var want []monitoring.PrometheusRuleSpec
		decode(t, &want, string(content))
		if len(want[0].Groups) == 0 || !cmp.Equal(want[0], rule.Spec) {
			t.Errorf("%s differs from its file: %s", rule.Name, cmp.Diff(want[0], rule.Spec))
		}
	}
	for _, board := range r.dashboards {
		name := strings.TrimPrefix(board.Name, "gpus-") + ".json"
		if want, err := os.ReadFile(root + "/dashboards/" + name); err != nil ||
			strings.TrimSpace(board.Data[name]) != strings.TrimSpace(string(want)) {
			t.Errorf("%s differs from its file: %v", name, err)
		}
	}

	r = renderChart(t, "{rdma: {resources: {rdma/shared: 1}}, tlsSecret: tls, prometheusRule: {enabled: false}, podMonitor: {enabled: "+
		"true, endpoint: {scheme: https}}}")
	spec := r.daemons[0].Spec.Template.Spec
	if c := spec.Containers[0]; c.SecurityContext.Privileged != nil || *c.SecurityContext.AllowPrivilegeEscalation ||
		len(c.Resources.Limits) != 2 ||
		spec.Volumes[0].Secret.SecretName != "tls" || c.VolumeMounts[0].Name != spec.Volumes[0].Name || len(r.rules) > 0 {
		t.Errorf("with a device plugin and TLS, the pod is %+v", spec)
	}
}

func TestHelmChartRunsTheFleet(t *testing.T) {
	aside(t)
	r := renderChart(t, `{port: 9000, podMonitor: {enabled: true}, dashboards: {enabled: false}, 
		fleet: {stateClaim: kept, names: "10.200.0.0/24 spine01\n"}}`)
	pod := r.fleets[0].Spec.Template
	selects := func(s core.Service) bool { return cmp.Equal(s.Spec.Selector, pod.Labels) }
	scrapes := func(m monitoring.PodMonitor) bool { return cmp.Equal(m.Spec.Selector.MatchLabels, pod.Labels) }
	args, mounts, names := strings.Join(pod.Spec.Containers[0].Args, " "), pod.Spec.Containers[0].VolumeMounts, r.dashboards[0]
	if !slices.ContainsFunc(r.services, selects) || !slices.ContainsFunc(r.monitors, scrapes) ||
		cmp.Equal(pod.Labels, r.daemons[0].Spec.Template.Labels) ||
		pod.Spec.Volumes[0].ConfigMap.Name != names.Name || names.Data["names"] != "10.200.0.0/24 spine01\n" ||
		pod.Spec.Volumes[1].PersistentVolumeClaim.ClaimName != "kept" ||
		args != "fleet --serve --state.file="+mounts[1].MountPath+"/state.json "+
			"--peer.dns=gpus-railscope.monitoring.svc:9000 --fabric.names="+mounts[0].MountPath+"/names" {
		t.Errorf("the fleet's pod, service, monitor and names do not fit: %+v", r)
	}
}

func TestHelmChartTakesPeersMemlockAndAffinity(t *testing.T) {
	aside(t)
	r := renderChart(t, `{peers: ["gpu[0001-5000]"], rdma: {ipcLock: true, resources: {rdma/shared: 1}}, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		{nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}, {matchFields: [{key: metadata.name, operator: In, values: [b]}]}]}}}}`)
	node := r.daemons[0].Spec.Template.Spec
	for _, pod := range []core.PodSpec{node, r.fleets[0].Spec.Template.Spec} {
		if args := strings.Join(pod.Containers[0].Args, " "); !strings.Contains(args, "--peer=gpu[0001-5000]:14791") ||
			strings.Contains(args, "dns") {
			t.Errorf("the flags are %s", args)
		}
	}
	if added := node.Containers[0].SecurityContext.Capabilities.Add; *node.SecurityContext.RunAsUser != 0 ||
		*node.SecurityContext.RunAsNonRoot || fmt.Sprint(added) != "[IPC_LOCK]" {
		t.Errorf("the pod has %v and %v", node.SecurityContext, added)
	}
	terms := node.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	if len(terms) != 2 || len(terms[0].MatchExpressions) != 2 || len(terms[1].MatchExpressions) != 1 || len(terms[1].MatchFields) != 1 {
		t.Errorf("the terms are %v", terms)
	}
}
