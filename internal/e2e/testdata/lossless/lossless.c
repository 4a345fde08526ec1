// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * Gives a guest's interface the DCB, FEC, statistics and devlink health of a RoCE NIC, so that
 * the kernel's own code answers Railscope, dcb, ethtool and devlink alike.
 */
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <net/dcbnl.h>
#include <net/devlink.h>

static char *name = "eth1";
module_param(name, charp, 0444);
static bool unplugged;
module_param(unplugged, bool, 0444);

static struct net_device *dev;
static const struct ethtool_ops *original;
static struct ethtool_ops ethtool;
static struct ieee_pfc pfc = { .pfc_cap = 8 };
static struct ieee_ets ets = { .ets_cap = 8 };
static struct devlink *devlink;
static struct devlink_health_reporter *reporter;

/* The kernel keeps the APP table itself for a driver that has no ieee_setapp. */
static int get_pfc(struct net_device *d, struct ieee_pfc *to) { *to = pfc; return 0; }
static int set_pfc(struct net_device *d, struct ieee_pfc *from) { pfc = *from; return 0; }
static int get_ets(struct net_device *d, struct ieee_ets *to) { *to = ets; return 0; }
static int set_ets(struct net_device *d, struct ieee_ets *from) { ets = *from; return 0; }
static u8 get_dcbx(struct net_device *d) { return DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE; }

static const struct dcbnl_rtnl_ops dcb = {
	.ieee_getpfc = get_pfc, .ieee_setpfc = set_pfc, .ieee_getets = get_ets, .ieee_setets = set_ets, .getdcbx = get_dcbx,
};

static const char names[][ETH_GSTRING_LEN] = {
	"rx0_packets", "rx_crc_errors_phy", "rx_discards_phy", "rx_global_pause", "rx_prio3_pause_duration", "tx_prio3_pause_duration",
	"tx_pause_storm_warning_events",
};

static int count(struct net_device *d, int set) { return set == ETH_SS_STATS ? ARRAY_SIZE(names) : -EOPNOTSUPP; }
static void get_names(struct net_device *d, u32 set, u8 *to) { memcpy(to, names, sizeof(names)); }

/* Each value is another, and none fits in 32 bits. */
static void get_values(struct net_device *d, struct ethtool_stats *stats, u64 *to)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(names); i++)
		to[i] = (1ULL << 33) + 1001 * i;
}

static int get_fec(struct net_device *d, struct ethtool_fecparam *to)
{
	to->fec = ETHTOOL_FEC_AUTO;
	to->active_fec = ETHTOOL_FEC_RS;
	return 0;
}

static void get_fec_stats(struct net_device *d, struct ethtool_fec_stats *to)
{
	to->corrected_blocks.lanes[0] = 700;
	to->corrected_blocks.lanes[1] = 77;
	to->uncorrectable_blocks.total = 5;
	to->corrected_bits.total = 1ULL << 34;
}

static void get_pause(struct net_device *d, struct ethtool_pauseparam *to) { to->rx_pause = 1; }

static int get_down_reason(struct net_device *d, struct ethtool_link_ext_state_info *to)
{
	to->link_ext_state = ETHTOOL_LINK_EXT_STATE_NO_CABLE;
	return 0;
}

static const struct devlink_ops devlink_ops;
static const struct devlink_health_reporter_ops reporter_ops = { .name = "fw_fatal" };

static int __init start(void)
{
	dev = dev_get_by_name(&init_net, name);
	if (!dev)
		return -ENODEV;
	/* A virtio device hangs one level below its PCI function. */
	devlink = devlink_alloc(&devlink_ops, 0, dev->dev.parent->parent);
	reporter = devlink_health_reporter_create(devlink, &reporter_ops, 0, NULL);
	devlink_register(devlink);
	devlink_health_report(reporter, "on purpose", NULL);

	rtnl_lock();
	original = dev->ethtool_ops;
	ethtool = *original;
	ethtool.get_sset_count = count;
	ethtool.get_strings = get_names;
	ethtool.get_ethtool_stats = get_values;
	ethtool.get_fecparam = get_fec;
	ethtool.get_fec_stats = get_fec_stats;
	ethtool.get_pauseparam = get_pause;
	ethtool.get_link_ext_state = get_down_reason;
	dev->ethtool_ops = &ethtool;
	dev->dcbnl_ops = &dcb;
	if (unplugged)
		netif_carrier_off(dev);
	rtnl_unlock();
	return 0;
}

static void __exit stop(void)
{
	rtnl_lock();
	dev->ethtool_ops = original;
	dev->dcbnl_ops = NULL;
	netif_carrier_on(dev);
	rtnl_unlock();
	devlink_unregister(devlink);
	devlink_health_reporter_destroy(reporter);
	devlink_free(devlink);
	dev_put(dev);
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL");
