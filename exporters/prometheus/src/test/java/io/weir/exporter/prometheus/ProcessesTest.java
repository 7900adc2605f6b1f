package io.weir.exporter.prometheus;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.Ports;
import io.weir.testing.Scrape;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ProcessesTest {
  private final List<Child> ranks = new ArrayList<>();

  @AfterEach
  void stop() throws IOException {
    for (Child rank : ranks) {
      rank.close();
    }
  }

  @Test
  void eightProcessesOnOnePortAllRunAndExitWithoutClosing() throws Exception {
    int port = Ports.free();
    for (int i = 0; i < 8; i++) {
      ranks.add(Child.start(Child.java(List.of("-XX:TieredStopAtLevel=1"), Rank.class, "" + port)));
    }
    List<String> states =
        ranks.stream().map(rank -> rank.awaitOutput("(\\w+), delivered 42").group(1)).toList();

    assertThat(states).containsOnlyOnce("RUNNING").containsOnly("RUNNING", "FAILED");
    assertThat(Scrape.fetch(port).value("agent_tx_bytes_total")).isEqualTo(42);
    for (int i = 0; i < 8; i++) {
      Child rank = ranks.get(i);
      rank.process().getOutputStream().close();

      assertThat(rank.awaitExit()).isZero();
      assertThat(rank.out()).contains("new properties: []");
      assertThat(rank.err().lines().filter(line -> line.startsWith("WARNING")))
          .hasSize(states.get(i).equals("FAILED") ? 1 : 0)
          .allMatch(line -> line.contains(":" + port) && line.contains("prometheus_mp"));
    }
  }

  static final class Rank {
    public static void main(String[] arguments) throws IOException {
      var before = System.getProperties().stringPropertyNames();
      Telemetry agent = AgentTest.agent("rank", Integer.parseInt(arguments[0])).start();
      var delivered = new AtomicLong();
      agent.addExporter("other", snapshot -> delivered.set(snapshot.sum(Metrics.TX_BYTES)));
      agent.transfer(Direction.TX, 42, 0, 0);
      agent.flush();
      System.out.println(AgentTest.status(agent).state() + ", delivered " + delivered);

      System.in.readAllBytes();
      var added = new TreeSet<>(System.getProperties().stringPropertyNames());
      added.removeAll(before);
      // The JDK sets this one when a log line first needs the time.
      added.remove("user.timezone");
      System.out.println("new properties: " + added);
    }
  }
}
