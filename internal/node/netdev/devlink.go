package netdev

import (
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Health returns the devlink health reporters of a PCI function. mlx5 hangs those of its queues on an auxiliary
// device, which is among the children that the function has in sysfs.
func Health(pci string, children []string) ([]snapshot.HealthReporter, error) {
	reporters, err := reportersOf("pci", pci)
	for _, child := range children {
		if strings.Contains(child, ".eth.") {
			more, _ := reportersOf("auxiliary", child) // older kernels have no such instance
			reporters = append(reporters, more...)
		}
	}
	return reporters, err
}

func reportersOf(bus, device string) (reporters []snapshot.HealthReporter, err error) {
	// Older kernels ignore the device in a dump, and list every one's.
	replies, err := askFamily("devlink", unix.DEVLINK_CMD_HEALTH_REPORTER_GET, unix.NLM_F_DUMP,
		nl.NewRtAttr(unix.DEVLINK_ATTR_BUS_NAME, nl.ZeroTerminated(bus)), nl.NewRtAttr(unix.DEVLINK_ATTR_DEV_NAME, nl.ZeroTerminated(device)))
	for _, reply := range replies {
		if unix.ByteSliceToString(reply.get(unix.DEVLINK_ATTR_DEV_NAME)) != device {
			continue
		}
		r := reply.get(unix.DEVLINK_ATTR_HEALTH_REPORTER)
		state, _ := r.get(unix.DEVLINK_ATTR_HEALTH_REPORTER_STATE).number()
		errors, _ := r.get(unix.DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT).number()
		name := sanitize.Text(unix.ByteSliceToString(r.get(unix.DEVLINK_ATTR_HEALTH_REPORTER_NAME)), 32)
		reporters = append(reporters, snapshot.HealthReporter{Name: name, Healthy: state == 0, Errors: errors})
	}
	return reporters, err
}
