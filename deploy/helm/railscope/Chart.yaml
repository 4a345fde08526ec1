apiVersion: v2
name: railscope
description: Probes the rails of a GPU cluster over RDMA, and names what is at fault
type: application
version: 0.1.0
home: https://github.com/railscope/railscope
