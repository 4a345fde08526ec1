//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// A kubernetes is a real control plane with no kubelet, so its pods are admitted and scheduled, and never run.
type kubernetes struct {
	t           *testing.T
	environment string
}

func startKubernetes(t *testing.T) kubernetes {
	t.Helper()
	bin, folder := sh(t, "realpath %s/.cache/kubernetes/bin", root)+"/", t.TempDir()
	etcd, peer, server := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t)
	sh(t, "cd %s; openssl genrsa -out key 2048 2>&1; echo secret,admin,1,system:masters >tokens", folder)
	config := writeFile(t, "config", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u, namespace: gpus}}],
  clusters: [{name: c, cluster: {server: "https://%s", insecure-skip-tls-verify: true}}], users: [{name: u, user: {token: secret}}]}`, server))
	daemon(t, bin+"etcd", "--data-dir", folder+"/etcd", "--unsafe-no-fsync", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer)
	daemon(t, bin+"kube-apiserver", "--etcd-servers", etcd, "--cert-dir", folder, "--token-auth-file", folder+"/tokens", "--allow-privileged",
		"--bind-address=127.0.0.1", "--secure-port", strings.TrimPrefix(server, "127.0.0.1:"), "--advertise-address=198.18.255.1",
		"--endpoint-reconciler-type=none",
		"--service-account-issuer=test", "--service-account-key-file", folder+"/key", "--service-account-signing-key-file", folder+"/key",
		"--service-cluster-ip-range=10.96.0.0/24", "--disable-admission-plugins=TaintNodesByCondition")
	k := kubernetes{t, fmt.Sprintf("export PATH=%s:$PATH KUBECONFIG=%s HOME=%s; ", bin, config, folder)}
	k.await("kubectl get --raw /readyz", "ok")
	daemon(t, bin+"kube-controller-manager", "--kubeconfig", config, "--leader-elect=false", "--secure-port=0",
		"--controllers=daemonset,deployment,replicaset,serviceaccount")
	daemon(t, bin+"kube-scheduler", "--kubeconfig", config, "--leader-elect=false", "--secure-port=0")
	return k
}

func (k kubernetes) run(script string, texts ...string) {
	k.t.Helper()
	if err := lacks(sh(k.t, "%s%s", k.environment, script), texts); err != nil {
		k.t.Fatalf("%s: %v", script, err)
	}
}

func (k kubernetes) await(script, want string) {
	k.t.Helper()
	eventually(k.t, 2*patience, func() error {
		out, err := shell(k.environment + script)
		if err == nil && out != want {
			err = fmt.Errorf("%s gives %q, want %q", script, out, want)
		}
		return err
	})
}

func (k kubernetes) apply(object string) {
	k.t.Helper()
	k.run("kubectl apply --filename " + writeFile(k.t, "object.yml", "---\n"+object))
}

func TestTheChartOnKubernetes(t *testing.T) {
	aside(t)
	k := startKubernetes(t)
	for _, name := range []string{"cpu1", "gpu1", "gpu2"} {
		k.apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {nvidia.com/gpu.present: "%t"}},
  status: {allocatable: {cpu: 8, memory: 8Gi, pods: 10}}}`, name, name[0] == 'g'))
	}
	k.apply("{apiVersion: v1, kind: Namespace, metadata: {name: gpus, labels: {pod-security.kubernetes.io/enforce: baseline}}}")
	const (
		install = `helm upgrade --install 1.a ` + root + `/deploy/helm/railscope --set-json 'nodeSelector={"nvidia.com/gpu.present":"true"}' `
		allow   = "kubectl label namespace gpus pod-security.kubernetes.io/enforce=privileged --overwrite"
		// With no kubelet, a pod that is deleted stays, and has the time of that.
		pods = `kubectl get pods --output go-template='{{range .items}}{{if not ` +
			`.metadata.deletionTimestamp}}{{.spec.nodeName}}{{"\n"}}{{end}}{{end}}' --selector app.kubernetes.io/name=`
	)
	k.run(install, allow, "No PodMonitor was made")
	k.await("kubectl get events --field-selector reason=FailedCreate | grep -o 'violates PodSecurity' | uniq", "violates PodSecurity")
	k.await(pods+"railscope-fleet | grep -c pu", "1") // it needs no privilege
	k.run(allow)
	k.await(pods+"railscope | sort | xargs", "gpu1 gpu2")

	k.run("kubectl label node gpu2 network.nvidia.com/operator.mofed.wait=true")
	k.await(pods+"railscope", "gpu1")
	k.run("kubectl label node gpu2 network.nvidia.com/operator.mofed.wait=false --overwrite")
	k.run("kubectl delete pods --field-selector spec.nodeName=gpu2 --selector app.kubernetes.io/name=railscope --force 2>&1")
	k.await(pods+"railscope | sort | xargs", "gpu1 gpu2")

	// These take any field. TestHelmChart checks the objects against the operator's own types.
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		k.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {plural: %[1]ss, kind: %s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind))
	}
	k.await("kubectl api-resources --api-group monitoring.coreos.com --output name | wc -l", "2")
	k.run(install, "--set operatorLabels.release=NAME")
	k.run(install + "--set operatorLabels.release=stack,rdma.ipcLock=true")
	k.await("kubectl get podmonitors,prometheusrules --selector release=stack --output name | wc -l", "4")
}
