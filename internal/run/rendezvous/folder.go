package rendezvous

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
)

// Prepare fills in what Slurm's environment says, and makes the folder. It returns
// what removes a folder that was made for one job step, once it is empty.
func (c *Config) Prepare(getenv func(string) string) (tidy func(), err error) {
	if c.Nodes == 0 {
		c.Nodes, _ = strconv.Atoi(cmp.Or(getenv("SLURM_STEP_NUM_NODES"), getenv("SLURM_JOB_NUM_NODES"), getenv("SLURM_NNODES")))
	}
	job, submitted := getenv("SLURM_JOB_ID"), cmp.Or(getenv("SLURM_SUBMIT_DIR"), ".") // Spur gives a bare step none
	switch {
	case c.Folder == "" && job == "":
		return nil, errors.New("no peer: give --peer, or --rendezvous and --nodes, or start it with srun")
	case c.Nodes < 1:
		return nil, errors.New("--rendezvous needs --nodes")
	case c.Nodes == 1:
		return nil, errors.New("no peer: a check needs two nodes or more, and this run has one")
	case c.Folder != "":
		if err := os.MkdirAll(c.Folder, 0o700); err != nil {
			return nil, fmt.Errorf("--rendezvous: %w", err)
		}
		return func() {}, nil
	}
	c.Folder = filepath.Join(submitted, filepath.Base(".railscope-"+job+"."+cmp.Or(getenv("SLURM_STEP_ID"), "batch")))
	if err := os.Mkdir(c.Folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s is not shared with this node, or not writable, so give --rendezvous a folder that is: %w", submitted, err)
	}
	return func() { _ = os.Remove(c.Folder) }, nil // the last to leave succeeds
}

// Hosts returns where others may reach a listener: by the host's name, and then by its
// first addresses, for a cluster whose names do not resolve.
func Hosts(listening netip.Addr) (hosts []string) {
	const most = 6
	if !listening.Unmap().IsUnspecified() {
		return []string{listening.Unmap().String()}
	}
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	addresses, _ := net.InterfaceAddrs()
	for _, a := range addresses {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() && len(hosts) < most {
			hosts = append(hosts, prefix.Addr().String())
		}
	}
	return hosts
}
