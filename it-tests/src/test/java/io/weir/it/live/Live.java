package io.weir.it.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Metrics;
import io.weir.testing.NixlFleet;
import io.weir.testing.Scrape;
import java.io.IOException;
import java.time.Duration;
import java.util.stream.DoubleStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** What the tests beside a live fleet share. */
final class Live {
  private Live() {}

  static ConditionFactory eventually() {
    return Awaitility.await()
        .atMost(Duration.ofMinutes(2))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(100))
        .ignoreExceptionsInstanceOf(IOException.class);
  }

  /** Asserts that NIXL's series for an agent are what it counted for itself. */
  static void assertEqualsOwnCount(Scrape scrape, NixlFleet.Agent agent) {
    String[] its = {"agent_name", agent.name()};
    long reads = agent.sum("ucx", NixlFleet.Link::transfers);
    long writes = agent.sum("posix", NixlFleet.Link::transfers);

    assertThat(
            DoubleStream.of(
                    scrape.sum(Metrics.RX_REQUESTS.name(), its),
                    scrape.sum(Metrics.RX_BYTES.name(), its),
                    scrape.sum(Metrics.TX_REQUESTS.name(), its),
                    scrape.sum(Metrics.TX_BYTES.name(), its),
                    scrape.sum(Metrics.XFER_TIME_HISTOGRAM.countName(), its),
                    scrape.sum(Metrics.MEMORY_REGISTERED.name(), its))
                .mapToLong(Math::round)
                .toArray())
        .as(agent.name())
        .containsExactly(
            reads,
            agent.sum("ucx", NixlFleet.Link::bytes),
            writes,
            agent.sum("posix", NixlFleet.Link::bytes),
            reads + writes,
            agent.registered());
  }
}
