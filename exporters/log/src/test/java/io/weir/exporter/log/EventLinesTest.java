package io.weir.exporter.log;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.exporter.log.Lines.Line;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import io.weir.testing.Child;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class EventLinesTest {
  private final FakeAgent agent = new FakeAgent("a");
  private final FakeContext context = new FakeContext(agent);
  @TempDir Path folder;
  private Path file;

  @BeforeEach
  void chooseFile() {
    file = folder.resolve("events.jsonl");
    context.set("log.events", file.toString());
  }

  @Test
  void recordIsOneLineAfterWhatTheFileHeld() throws Exception {
    Files.writeString(file, "{}\n");
    Labels peer = Labels.of(Labels.BACKEND, "tcp").with(Labels.PEER, "n\"1");
    try (Exporter exporter = new LogProvider().create(context)) {
      exporter.events(agent.transfer(peer, RX, 4096, 3, 12).error(ErrorStatus.BACKEND).events());
    }

    assertThat(Files.readString(file).replaceAll("\\d{4}-[-\\dT:.]+Z", "T"))
        .isEqualTo(
            """
            {}
            {"time":"T","labels":{"agent_name":"a","backend":"tcp","hostname":"test-host",\
            "peer":"n\\"1"},"events":{"agent_xfer_post_time":3,"agent_xfer_time":12,\
            "agent_rx_bytes":4096,"agent_rx_requests_num":1}}
            {"time":"T","labels":{"agent_name":"a","hostname":"test-host"},\
            "events":{"agent_err_backend":1}}
            """);
  }

  @Test
  void gapInTheStreamIsALine() throws Exception {
    try (Exporter exporter = new LogProvider().create(context)) {
      exporter.events(agent.transfer(TX, 1, 1, 1).overflow().events());
    }

    assertThat(Lines.read(file)).extracting(Line::missed).containsExactly(4L);
  }

  @Test
  void fileStopsAtItsLimitAndStillAddsUp() throws Exception {
    try (Exporter exporter = new LogProvider().create(context.set("log.events.limit.mib", "1"))) {
      exporter.events(transfers(10_000).events());
      assertThat(Files.size(file)).isBetween(900_000L, 1L << 20);
      exporter.events(transfers(1_000).events());
    }

    assertThat(events(file)).isEqualTo(44_000);
    assertThat(context.skippedEvents())
        .isEqualTo(Lines.read(file).stream().mapToLong(Line::missed).sum());
    assertThat(context.warnings()).singleElement().asString().contains("log.events.limit.mib");
  }

  @Test
  void rotatedFileIsFollowed() throws Exception {
    Path old = folder.resolve("old");
    try (Exporter exporter = new LogProvider().create(context)) {
      exporter.events(transfers(2).events());
      Files.move(file, old);
      exporter.events(transfers(3).events());
    }

    assertThat(Lines.read(old)).hasSize(2);
    assertThat(Lines.read(file)).hasSize(3);
  }

  @Test
  void eventsOfAFailedWriteAreReportedOnRecovery() throws Exception {
    try (Exporter exporter = new LogProvider().create(context)) {
      Files.delete(file);
      Files.createDirectory(file);
      assertThatThrownBy(() -> exporter.events(transfers(2).events()))
          .isInstanceOf(IOException.class)
          .hasMessageContainingAll("events.jsonl", "log.events");

      Files.delete(file);
      exporter.export(agent.snapshot());

      assertThat(Lines.read(file)).extracting(Line::missed).containsExactly(8L);
    }
  }

  /** A limit on the size of files cuts a write short, as a full disk does. */
  @Test
  void linesAndGapsAddUpThroughAFullDisk() throws Exception {
    ProcessBuilder command =
        Child.java(List.of("-XX:-UsePerfData"), FullDisk.class, file.toString());
    command.command().addAll(0, List.of("sh", "-c", "ulimit -f 20 && exec \"$@\"", "sh"));
    try (Child child = Child.start(command)) {
      assertThat(child.awaitExit()).as(child.err()).isZero();

      String full = Files.readString(folder.resolve("full"));
      long written = 4 * full.lines().filter(line -> line.endsWith("}}")).count();
      assertThat(written).isBetween(4L, 799L);
      assertThat(Lines.read(file)).extracting(Line::missed).containsExactly(800 - written);
      assertThat(child.out()).isEqualTo("skipped " + (800 - written));
    }
  }

  static final class FullDisk {
    public static void main(String[] arguments) throws Exception {
      Path file = Path.of(arguments[0]);
      var agent = new FakeAgent("a");
      var context = new FakeContext(agent).set("log.events", file.toString());
      try (Exporter exporter = new LogProvider().create(context)) {
        for (int i = 0; i < 200; i++) {
          agent.transfer(TX, i, 1, 2);
        }
        assertThatThrownBy(() -> exporter.events(agent.events())).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> exporter.events(agent.events())).isInstanceOf(IOException.class);
        Files.move(file, file.resolveSibling("full"));
      }
      System.out.print("skipped " + context.skippedEvents());
    }
  }

  @Test
  void missingFolderIsNamed() {
    context.set("log.events", folder.resolve("no/events").toString());

    assertThatThrownBy(() -> new LogProvider().create(context))
        .hasMessageContainingAll("no/events", "its folder does not exist");
  }

  @Test
  void collectorKeepsItsSummaryAndIsToldWhereEventsAre() throws Exception {
    var collector = new FakeContext(Labels.EMPTY, agent).set("log.events", file.toString());

    try (Exporter exporter = new LogProvider().create(collector)) {
      assertThat(exporter.wantsEvents()).isFalse();
    }

    assertThat(collector.warnings()).singleElement().asString().contains("weir inspect");
    assertThat(file).doesNotExist();
  }

  private FakeAgent transfers(int count) {
    for (int i = 0; i < count; i++) {
      agent.transfer(TX, i, 1, 2);
    }
    return agent;
  }

  private static long events(Path file) throws IOException {
    return Lines.read(file).stream().mapToLong(Line::size).sum();
  }
}
