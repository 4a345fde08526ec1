package netdev

import (
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Health returns the devlink health reporters of a PCI function.
func Health(pci string) (reporters []snapshot.HealthReporter, err error) {
	// Older kernels ignore the device in a dump, and list every one's.
	replies, err := askFamily("devlink", unix.DEVLINK_CMD_HEALTH_REPORTER_GET, unix.NLM_F_DUMP,
		nl.NewRtAttr(unix.DEVLINK_ATTR_BUS_NAME, nl.ZeroTerminated("pci")), nl.NewRtAttr(unix.DEVLINK_ATTR_DEV_NAME, nl.ZeroTerminated(pci)))
	for _, reply := range replies {
		if unix.ByteSliceToString(reply.get(unix.DEVLINK_ATTR_DEV_NAME)) != pci {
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
