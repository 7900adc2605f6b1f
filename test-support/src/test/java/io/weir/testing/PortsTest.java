package io.weir.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class PortsTest {
  /** Unclaimed, 500 random ports of 10,000 would almost surely repeat. */
  @Test
  void portsAreDistinctAndBelowThoseThatTheKernelChooses() {
    assertThat(IntStream.generate(Ports::free).limit(500))
        .doesNotHaveDuplicates()
        .allMatch(port -> port < 32_768);
  }

  @Test
  void serverCanListenOnAClaimedPort() throws IOException {
    int port = Ports.free();
    try (var server = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      assertThat(server.getLocalPort()).isEqualTo(port);
    }
  }
}
