#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# An address_hook for a port that is in no bond: its addresses and routes go to the first link that
# is in use. That keeps connections alive, but at the speed of one child. It needs jq and iproute2.
set -eu

# Routes without a gateway come first, since the others may need them. The link may not be up yet,
# so an IPv6 address skips the check for duplicates: until that ends, it cannot be a route's source.
commands=$(jq -r '.links[0] as $link
	| (.addresses[]? | "address replace \(.) dev \($link)"
	   + (if contains(":") then " nodad" else "" end)),
	  (.routes // [] | sort_by(has("via"))[]
	   | "route replace \(.to) dev \($link) table \(.table) metric \(.metric)"
	     + (if .via then " via \(.via)" else "" end)
	     + (if .src then " src \(.src)" else "" end))')
printf '%s\n' "$commands" | ip -batch -
