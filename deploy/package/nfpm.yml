# deploy/package/dist runs nfpm with this, in a folder that make install has filled.
name: railscope
arch: ${GOARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: net
maintainer: The Railscope project
homepage: https://github.com/railscope/railscope
license: Apache-2.0
description: |
  Prometheus exporter that probes the rails of a GPU cluster over RDMA
  It says whether every rail reaches every other, and names the host, NIC, leaf or spine at fault.
contents:
  - {src: usr/bin/railscope, dst: /usr/bin/railscope}
  - {src: usr/lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: usr/libexec/railscope, dst: /usr/libexec/railscope, type: tree}
  - {src: usr/share/railscope, dst: /usr/share/railscope, type: tree}
  - {src: usr/share/doc/railscope, dst: /usr/share/doc/railscope, type: tree}
  - {src: usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: usr/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: usr/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: etc/default/railscope, dst: /etc/default/railscope, type: config|noreplace}
scripts:
  postinstall: postinstall
  preremove: preremove
# Only recommended, as a vendor's own libibverbs must not be replaced.
overrides:
  deb: {recommends: [libibverbs1, ibverbs-providers]}
  rpm: {recommends: [libibverbs]}
