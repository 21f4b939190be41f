# SPDX-License-Identifier: GPL-2.0-or-later
# Built and installed only with Debian's rpm, and untried on RHEL or Fedora. So that what is tested
# is what runs, it uses none of their own macros. See Documentation/packages.rst.

%global units %{_prefix}/lib/systemd/system
%global services zeroflapd.service zeroflap-exporter.service zeroflap-slurm.service zeroflap-slurm-notify.service
%global completions %{_datadir}/bash-completion/completions
%global sources %{_prefix}/src/zeroflap-%{version}

Name:           zeroflap
Version:        0.2.0
Release:        1%{?dist}
Summary:        Monitor of link flaps and optical transceivers
License:        GPL-2.0-or-later
Source0:        zeroflap-%{version}.tar.gz

BuildRequires:  gcc make
BuildRequires:  pkgconfig(inih) pkgconfig(jansson) >= 2.13 pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libibmad) pkgconfig(libibumad) pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmnl) pkgconfig(libnl-route-3.0) pkgconfig(libpq)
BuildRequires:  pkgconfig(libsystemd) pkgconfig(libzstd) pkgconfig(smartcols)
BuildRequires:  pkgconfig(sqlite3) >= 3.34 pkgconfig(yajl) pkgconfig(zlib)
Requires:       sqlite-libs >= 3.34
Requires(post): systemd
Requires(preun): systemd jq
Recommends:     iproute
Suggests:       mstflint

%description
zeroflapd records every link drop with what the optics said before and after,
and names the part to fix: the host, the optic, the fiber or the far end.
zfctl shows the results to people, Prometheus, Slurm and Kubernetes.

The daemon changes no port until it is configured to. It works without the
kernel module of zeroflap-dkms, but then cannot time short flaps.

%package dkms
Summary:        Monitor of link flaps and optical transceivers - kernel module
License:        GPL-2.0-only
BuildArch:      noarch
Requires:       dkms

%description dkms
The module stamps each carrier change as it happens, and captures the driver's
reason and the optic's flags before they are gone. DKMS builds it for each
kernel whose headers are installed.

%package fleet
Summary:        Monitor of link flaps and optical transceivers - fleet tool

%description fleet
zffleet gathers the records of many hosts in PostgreSQL, and answers questions
about the links and optics of the whole fleet.

%prep
%setup -q

%build
%set_build_flags
%make_build build/zeroflapd build/zeroflap-query build/zfctl build/zffleet

%install
DESTDIR=%{buildroot} PREFIX=%{_prefix} SYSCONFDIR=%{_sysconfdir} KDIR=/nonexistent BUILD=build \
	scripts/install.sh
install -D -m 644 -t %{buildroot}%{sources} dkms.conf
find Kbuild include kernel -path kernel/tests -prune -o \
	\( -name Kbuild -o -name '*.[ch]' -o -name '*.sh' \) \
	-exec cp --parents -t %{buildroot}%{sources} {} +

%post
systemd-sysusers %{_prefix}/lib/sysusers.d/zeroflap.conf || :
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%preun
# Not on an upgrade, after which the daemon carries on with what it holds. A port that cannot be
# restored is named, and must not make the package impossible to remove.
if [ "$1" = 0 ]; then
	%{_prefix}/libexec/zeroflap/stand-down || :
	systemctl disable --now %{services} || :
fi

%postun
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	[ "$1" = 0 ] || systemctl try-restart %{services} || :
fi

%preun fleet
[ "$1" != 0 ] || systemctl disable --now zffleet-push.timer zffleet-tidy.timer || :

%preun dkms
[ "$1" != 0 ] || [ ! -d /sys/module/zeroflap ] || rmmod zeroflap || :
dkms remove zeroflap/%{version} --all || :

%posttrans dkms
# This runs after the removal of the package that it replaces, which may have the same version.
dkms install zeroflap/%{version} && { [ ! -d /run/systemd/system ] || modprobe zeroflap; } ||
	echo "zeroflap.ko is not loaded. It needs kernel-devel for Linux $(uname -r), and under" \
		"Secure Boot an enrolled key: see packages.rst in the package zeroflap." >&2

%files
%license COPYING
%dir %{_sysconfdir}/zeroflap
%dir %{_sysconfdir}/zeroflap/conf.d
%config(noreplace) %{_sysconfdir}/zeroflap/zeroflapd.conf
%{_prefix}/bin/zfctl
%{_prefix}/sbin/zeroflap-query
%{_prefix}/sbin/zeroflapd
%{_prefix}/libexec/zeroflap
%{_prefix}/lib/sysusers.d/zeroflap.conf
%{units}/zeroflap*
%{_includedir}/linux/zeroflap.h
%{completions}/zeroflapd
%{completions}/zfctl
%{_datadir}/zeroflap
%doc %{_datadir}/doc/zeroflap
%{_mandir}/man1/zfctl.1*
%{_mandir}/man[58]/*

%files dkms
%license COPYING
%{sources}

%files fleet
%license COPYING
%{_prefix}/bin/zffleet
%{units}/zffleet-push.*
%{units}/zffleet-tidy.*
%{completions}/zffleet
%{_mandir}/man1/zffleet.1*
