# Fragmenting into plain copies, which AF_XDP needs, is still marked experimental in 22.11.
dpdk = declare_dependency(compile_args: '-DALLOW_EXPERIMENTAL_API',
  dependencies: dependency('libdpdk', version: '>=22.11', include_type: 'system'))
crypto = dependency('libcrypto')
pcap = dependency('libpcap')

# The baseline is whatever the distribution built DPDK for.
stages = []
foreach isa, flags : {'baseline': [], 'avx2': ['-march=x86-64-v3'], 'avx512': ['-march=x86-64-v4']}
  stages += static_library('path-' + isa,
    'path/forward.c', 'path/parse.c', 'path/track.c', 'path/choose.c', 'path/encapsulate.c',
    c_args: ['-DISA=' + isa, '-fno-tree-slp-vectorize'] + flags,
    include_directories: top,
    dependencies: [dpdk, xxhash])
endforeach

dataplane = declare_dependency(
  link_with: static_library('dataplane',
    'eal.c', 'engine.c', 'flow_store.c', 'inspection.c', 'numbering.c', 'pages.c', 'quic_routes.c', 'reports.c',
    'requests.c', 'server.c', 'snapshot.c', 'sweep.c', 'tunnels.c',
    'heat.c', 'policies.c', 'watch.c', 'path/load.c',
    'path/dissect.c', 'path/entries.c', 'path/followers.c', 'path/fragments.c', 'path/oversize.c', 'path/quic.c',
    'path/quic_lb.c', 'path/replies.c', 'path/screen.c', 'path/unusual.c', 'path/vacancy.c',
    'chances.c', 'path/hops.c',
    'ports/bench.c', 'ports/bench_packets.c', 'ports/bench_traffic.c', 'ports/capture_file.c', 'ports/crew.c',
    'ports/ledger.c', 'ports/link_types.c', 'ports/plain_pool.c', 'ports/replay.c',
    'ports/af_xdp.c', 'ports/checksums.c', 'ports/delivery.c', 'ports/device.c', 'ports/live.c', 'ports/poller.c',
    'ports/pools.c', 'ports/steering.c', 'ports/tap.c',
    'ports/lookout.c', 'ports/mirrors.c',
    link_whole: stages,
    include_directories: top,
    dependencies: [crypto, dpdk, libbpf, pcap, xxhash]),
  include_directories: top,
  dependencies: [crypto, dpdk, libbpf, pcap, xxhash, threads])
