# What tools/demo starts with. This key is public: `halbach init` makes a secret one.
hash_key: the key of the demo, and no secret

services:
  web:
    listen:
      - tcp://203.0.113.10:443
      - tcp://[2001:db8:f::10]:443
    backends:
      - {name: web-1, address: 192.0.2.11}
      - {name: web-2, address: 192.0.2.12}
      - {name: web-3, address: 192.0.2.13, weight: 200}  # twice the default

  voice:
    listen:
      - udp://203.0.113.20:10000-20000
      - udp://[2001:db8:f::20]:10000-20000
    forward: gre
    backends:
      - {name: voice-1, address: "2001:db8:b::21"}
      - {name: voice-2, address: "2001:db8:b::22"}
      - {name: voice-3, address: "2001:db8:b::23"}
