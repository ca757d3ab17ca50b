dpdk = dependency('libdpdk', version: '>=22.11', include_type: 'system')
pcap = dependency('libpcap')

# The baseline is whatever the distribution built DPDK for.
stages = []
foreach isa, flags : {'baseline': [], 'avx2': ['-march=x86-64-v3'], 'avx512': ['-march=x86-64-v4']}
  stages += static_library('path-' + isa,
    'path/forward.c', 'path/parse.c', 'path/track.c', 'path/choose.c', 'path/encapsulate.c',
    c_args: ['-DISA=' + isa] + flags,
    include_directories: top,
    dependencies: [dpdk, xxhash])
endforeach

dataplane = declare_dependency(
  link_with: static_library('dataplane',
    'eal.c', 'engine.c', 'flow_store.c', 'inspection.c', 'numbering.c', 'pages.c', 'reports.c', 'requests.c',
    'server.c', 'snapshot.c', 'sweep.c',
    'path/dissect.c', 'path/unusual.c', 'path/vacancy.c',
    'ports/bench.c', 'ports/bench_packets.c', 'ports/capture_file.c', 'ports/crew.c', 'ports/ledger.c',
    'ports/link_types.c', 'ports/plain_pool.c', 'ports/replay.c',
    'ports/af_xdp.c', 'ports/checksums.c', 'ports/delivery.c', 'ports/device.c', 'ports/live.c', 'ports/poller.c',
    'ports/pools.c', 'ports/steering.c', 'ports/tap.c',
    link_whole: stages,
    include_directories: top,
    dependencies: [dpdk, libbpf, pcap, xxhash]),
  include_directories: top,
  dependencies: [dpdk, libbpf, pcap, xxhash, threads])
