package io.weir.testkit;

import static io.weir.testkit.SnapshotAssert.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

final class SnapshotAssertTest {
  private final Snapshot snapshot =
      new FakeAgent("a")
          .transfer(Scenes.PEER, Direction.TX, 5, 1, 2)
          .transfer(Scenes.PEER, Direction.RX, 7, 1, 2)
          .gauge(Scenes.RATIO, Scenes.lane("x"), 0.1)
          .gauge(Scenes.RATIO, Scenes.lane("y"), 0.2)
          .add(Metrics.MEMORY_REGISTERED, Long.MAX_VALUE)
          .snapshot();

  @Test
  void sumsAreExact() {
    assertThat(snapshot).sum(Metrics.PEER_BYTES, "peer", "returning").isEqualTo(12);
    assertThat(snapshot).sum("agent_peer_bytes_total", "direction", "rx").isGreaterThan(6);
    assertThat(snapshot).sum("contract_ratio", "agent_name", "a").isEqualTo(0.3);
    assertThat(snapshot).hasNo(Metrics.PEER_FAILURES, "agent_name", "a", "cause", "timeout");

    fails(() -> assertThat(snapshot).sum(Metrics.TX_BYTES).isGreaterThan(5), "above 5.0, not 5");
    fails(() -> assertThat(snapshot).sum(Scenes.RATIO).isEqualTo(0), "not 0.3");
    fails(
        () -> assertThat(snapshot).sum(Metrics.MEMORY_REGISTERED).isEqualTo(Long.MAX_VALUE - 1),
        "not 9223372036854775807");
    fails(() -> assertThat(snapshot).hasNo(Metrics.PEER_BYTES), "returning");
  }

  @Test
  void slipInANameLabelOrValueFailsAndShowsWhatExists() {
    fails(() -> assertThat(snapshot).sum("agent_tx_bytes"), "agent_tx_bytes_total");
    fails(() -> assertThat(snapshot).sum(Metrics.TX_BYTES, "peer", "b"), "[agent_name, hostname]");
    fails(() -> assertThat(snapshot).sum(Metrics.PEER_BYTES, "peer", "retruning"), "returning");
    fails(() -> assertThat(snapshot).hasNo(Metrics.PEER_FAILURES, "status", "x"), "cause");
  }

  private static void fails(ThrowingCallable assertion, String message) {
    assertThatThrownBy(assertion).isInstanceOf(AssertionError.class).hasMessageContaining(message);
  }
}
