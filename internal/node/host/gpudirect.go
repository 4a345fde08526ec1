package host

import (
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// hasPeerMemory looks for NVIDIA's module, and for any client of the vendors' interface, such as amdkfd.
func hasPeerMemory(root dir) bool {
	return slices.ContainsFunc([]string{"module/nvidia_peermem", "module/nv_peer_mem"}, root.has) ||
		slices.ContainsFunc([]string{"kernel/mm/memory_peers", "kernel/memory_peers", "memory_peers"}, func(folder string) bool {
			return len(root.sub(folder).names()) > 0
		})
}

func (f function) iommu() string {
	switch kind := f.dir.text("iommu_group/type"); {
	case !f.exists() || !f.dir.has("iommu_group"):
		return "off"
	case kind == "identity":
		return "passthrough"
	case strings.HasPrefix(kind, "DMA"):
		return "translating"
	default:
		return "unknown"
	}
}

// gpuDirect says what is known of a rail's way to GPU memory. With no peer memory, dma-buf may work, so that is no fault.
func (s *Scanner) gpuDirect(p *port) snapshot.GPUDirect {
	memory := "dma_buf"
	if s.peerMemory {
		memory = "peer_memory"
	}
	d := snapshot.GPUDirect{Memory: memory, IOMMU: p.iommu, Path: "unknown"}
	k := slices.IndexFunc(s.gpus, func(g gpu) bool { return g.PCI == p.GPU })
	sameSocket := func(g gpu) bool { return g.NUMA == nil || p.NUMA == nil || *g.NUMA == *p.NUMA }
	const hostBridgeAndRootPort = 2
	switch {
	case !slices.ContainsFunc(s.gpus, sameSocket):
		d.Path = "sockets"
	case p.function.flat(): // a guest's tree says nothing of the real one
	case k >= 0 && closeness(p.function, s.gpus[k].function) > hostBridgeAndRootPort:
		d.Path = "pcie_switch"
	default:
		d.Path = "host_bridge"
	}
	switch {
	case p.Driver == "rxe":
		d.Advisory = classify.Advisory{Severity: classify.Warning, Reason: "Soft-RoCE moves every byte with the CPU."}
	case d.Path == "sockets":
		d.Advisory = classify.Advisory{
			Severity: classify.Info, Reason: "No GPU is on the NIC's NUMA node, and NCCL by default does not use it that far.",
		}
	case d.Path == "host_bridge":
		d.Advisory = classify.Advisory{
			Severity: classify.Info, Reason: "The NIC shares no PCIe switch with a GPU, and NCCL by default does not use it through the CPU.",
		}
	case d.IOMMU == "translating" && !p.function.flat():
		d.Advisory = classify.Advisory{
			Severity: classify.Info, Reason: "The IOMMU translates the NIC's addresses, which sends its traffic to a GPU through the CPU, " +
				"unless ATS is on. iommu=pt avoids that.",
		}
	}
	return d
}
