package io.weir.findings;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A link has only TCP if nothing else that it has can carry its memory. */
class TransportsTest extends SketchedFleets {
  @ParameterizedTest
  @CsvSource({
    "tcp/lo cma/memory,           tcp/lo,                  node-3, 1",
    "tcp/lo cma/memory,           tcp/eth0,                node-9, 0",
    "rc_mlx5/mlx5_0:1 tcp/eth0,   tcp/eth0 cuda_copy/cuda, node-9, 1",
    "tcp/eth0 cuda_copy/cuda,     tcp/eth0 tcp/eth1,       node-3, 0",
    "rc_mlx5/mlx5_0:1,            '',                      node-3, 0"
  })
  void tcpCountsOnlyWhereBetterCouldBeHad(String others, String its, String host, int findings) {
    fleet.to("prefill-0").forEach(link -> link.transports = others);
    fleet.to("prefill-1").forEach(link -> link.transports = its);
    fleet.agent("prefill-1").host = host;

    assertThat(names(findings(fleet))).hasSize(findings).allMatch("tcp_only prefill-1"::equals);
  }

  @ParameterizedTest
  @CsvSource({
    "true,  true,  tcp/lo cma/memory,    cuda_ipc",
    "true,  true,  tcp/lo,               cuda_ipc",
    "true,  true,  tcp/lo cuda_ipc/cuda,",
    "true,  false, tcp/lo cma/memory,",
    "false, false, tcp/lo cma/memory,",
    "false, false, tcp/lo cuda_ipc/cuda, cma"
  })
  void sharedMemoryCountsOnlyIfItCanCarryTheLinksKind(
      boolean othersHaveGpus, boolean itHasOne, String its, String missed) {
    for (int i = 0; i < 10; i++) {
      var agent = fleet.agent("decode-" + i);
      agent.hasGpuMemory = othersHaveGpus;
      agent.links().forEach(link -> link.transports = "tcp/lo cma/memory cuda_ipc/cuda");
    }
    fleet.agent("prefill-0").hasGpuMemory = othersHaveGpus;
    fleet.agent("prefill-1").hasGpuMemory = itHasOne;
    fleet.to("prefill-1").forEach(link -> link.transports = its);

    if (missed == null) {
      assertThat(findings(fleet)).isEmpty();
    } else {
      assertThat(only("tcp_only prefill-1").evidence()).contains("other links have " + missed);
    }
  }

  @Test
  void linkOfHostMemoryDoesNotClearAnAgentWhoseGpuHasOnlyTcp() {
    for (String name : List.of("decode-0", "decode-1", "prefill-0", "prefill-1")) {
      fleet.agent(name).hasGpuMemory = true;
    }
    fleet.agent("decode-0").links().forEach(link -> link.transports = "tcp/lo cma/memory");
    fleet.agent("decode-1").links().forEach(it -> it.transports = "cma/memory cuda_ipc/cuda");

    only("tcp_only decode-0");
  }

  @Test
  void peerOutOfViewIsNotTakenToHaveAGpu() {
    fleet.agent("decode-0").hasGpuMemory = true;
    fleet.agent("prefill-0").hasGpuMemory = true;
    fleet.link("decode-0", "prefill-0").transports = "tcp/lo cma/memory cuda_ipc/cuda";
    fleet.link("decode-0", "store").transports = "tcp/lo cma/memory";

    assertThat(findings(fleet)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"tcp/lo", "tcp/lo cma/memory"})
  void gpusThatAllHaveOnlyTcpAreNotedBesideSharedHostMemory(String transports) {
    fleet.agent("decode-0").hasGpuMemory = true;
    fleet.agent("prefill-0").hasGpuMemory = true;
    fleet.link("decode-0", "prefill-0").transports = transports;
    fleet.link("decode-1", "prefill-1").transports = "tcp/lo cma/memory";

    assertThat(Notes.blindSpots(Fleet.of("host", fleet.after(0), fleet.after(1))))
        .singleElement()
        .asString()
        .contains("only TCP for GPU memory", "decode-0");
  }

  @Test
  void tcpExplainsSlowness() {
    fleet.to("prefill-0").forEach(link -> link.transports = "sysv/memory");
    fleet.to("prefill-1").forEach(link -> link.takes(200, 5).transports = "tcp/lo");

    only("tcp_only prefill-1");
  }
}
