package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/go-kit/log/level"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// subscribe opens a socket on which the kernel reports every change that a Network's answers depend on.
func subscribe() (io.ReadCloser, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("open netlink: %w", err)
	}
	var groups uint32
	for _, group := range []int{
		unix.RTNLGRP_LINK, unix.RTNLGRP_NEIGH, unix.RTNLGRP_NEXTHOP, unix.RTNLGRP_IPV4_NETCONF,
		unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV4_RULE,
		unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV6_ROUTE, unix.RTNLGRP_IPV6_RULE,
	} {
		groups |= 1 << (group - 1)
	}
	events := os.NewFile(uintptr(fd), "netlink")
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		return nil, errors.Join(fmt.Errorf("subscribe to netlink: %w", err), events.Close())
	}
	return events, nil
}

// watch follows the kernel's changes until ctx ends. If the socket fails, it subscribes again,
// and meanwhile trusts no answer for longer than a second.
func (n *Network) watch(ctx context.Context, events io.ReadCloser, subscribe func() (io.ReadCloser, error)) {
	defer close(n.stopped)
	for {
		err := n.follow(ctx, events)
		if ctx.Err() != nil {
			return
		}
		_ = level.Warn(n.logger).Log("msg", "netlink has stopped reporting changes; subscribing again", "err", err)
		for err != nil {
			n.forgetAll()
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return
			}
			events, err = subscribe()
		}
		n.forgetAll()
		_ = level.Info(n.logger).Log("msg", "netlink reports changes again")
	}
}

// follow reads events until that fails, and closes them.
func (n *Network) follow(ctx context.Context, events io.ReadCloser) error {
	defer events.Close()
	defer context.AfterFunc(ctx, func() { _ = events.Close() })()
	buffer := make([]byte, 32<<10)
	for {
		size, err := events.Read(buffer)
		if err != nil && !errors.Is(err, unix.ENOBUFS) {
			return err
		}
		messages, _ := syscall.ParseNetlinkMessage(buffer[:size])
		if len(messages) == 0 { // the kernel dropped some
			n.forgetAll()
		}
		for _, m := range messages {
			n.announceWithdrawal(m)
			n.outages.note(m)
		}
		n.mu.Lock()
		for _, m := range messages {
			if m.Header.Type != unix.RTM_NEWNEIGH && m.Header.Type != unix.RTM_DELNEIGH {
				n.forgetRoutes()
			} else if entry, err := netlink.NeighDeserialize(m.Data); err == nil {
				n.noteNeighbour(*entry, m.Header.Type == unix.RTM_DELNEIGH)
			}
		}
		n.mu.Unlock()
	}
}

func (n *Network) forgetAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.neighbours = nil
	n.forgetRoutes()
}

// forgetRoutes needs the lock.
func (n *Network) forgetRoutes() {
	n.links, n.routes = nil, nil
	n.generation.Add(1)
}
