package io.weir.exporter.nixl;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static io.weir.spi.EventType.EVENTS_DROPPED;
import static io.weir.spi.EventType.MEMORY_REGISTERED;
import static io.weir.spi.EventType.TX_BYTES;
import static io.weir.spi.EventType.TX_REQUESTS;
import static io.weir.spi.EventType.XFER_POST_TIME;
import static io.weir.spi.EventType.XFER_TIME;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.exporter.nixl.MappedRing.Event;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.SettingException;
import io.weir.testing.Project;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What goes into a ring. */
final class BufferTest {
  private final FakeAgent agent = new FakeAgent("a");
  private final FakeContext context = new FakeContext(agent);
  @TempDir Path folder;

  @Test
  void sameWorkloadGivesTheBytesThatNixlWrote() throws Exception {
    Path capture = Project.capture("ring-v4-mixed/f3a3c571-7476-4899-b5a3-adb3254a9493");
    byte[] expected = Files.readAllBytes(capture);
    for (int slot = 40; slot < expected.length; slot += 16) {
      Arrays.fill(expected, slot + 4, slot + 8, (byte) 0); // NIXL leaves garbage in the padding.
    }
    var nixl = new MappedRing(Files.write(folder.resolve("copy"), expected));
    for (Event event = nixl.poll(); event != null; event = nixl.poll()) {
      if (event.type() == XFER_POST_TIME) {
        List<Event> rest = List.of(nixl.poll(), nixl.poll(), nixl.poll());
        Event bytes = rest.get(1);
        agent.transfer(
            bytes.type() == TX_BYTES ? TX : RX, bytes.value(), event.value(), rest.get(0).value());
      } else {
        agent.event(event.type(), event.value());
      }
    }

    try (Exporter buffer = start("")) {
      buffer.events(agent.events());
    }

    assertThat(folder.resolve("a")).hasBinaryContent(expected);
  }

  @Test
  void transferThatDoesNotFitIsDroppedWholeAndReportedOnceThereIsRoom() throws Exception {
    try (Exporter buffer = start("8")) {
      var ring = new MappedRing(folder.resolve("a"));
      agent.event(MEMORY_REGISTERED, 1).event(MEMORY_REGISTERED, 2).transfer(TX, 30, 10, 20);
      buffer.events(agent.transfer(TX, 99, 99, 99).events());
      assertThat(ring.drain())
          .containsExactly(
              new Event(MEMORY_REGISTERED, 1),
              new Event(MEMORY_REGISTERED, 2),
              new Event(XFER_POST_TIME, 10),
              new Event(XFER_TIME, 20),
              new Event(TX_BYTES, 30),
              new Event(TX_REQUESTS, 1));

      buffer.export(agent.snapshot());

      assertThat(ring.drain()).containsExactly(new Event(EVENTS_DROPPED, 4));
    }
    assertThat(context.warnings()).singleElement().asString().contains("full", "buffer.size");
  }

  @Test
  void replacementKeepsTheEventsThatNobodyHasRead() throws Exception {
    try (Exporter buffer = start("")) {
      buffer.events(agent.event(MEMORY_REGISTERED, 1).events());
    }
    InvocationHandler replacing =
        (proxy, method, arguments) ->
            method.getName().equals("alreadyExported")
                ? Optional.of(agent.snapshot())
                : method.invoke(context, arguments);
    Class<?>[] type = {ExporterContext.class};
    var later =
        (ExporterContext) Proxy.newProxyInstance(getClass().getClassLoader(), type, replacing);

    try (Exporter buffer = new BufferProvider().create(later)) {
      buffer.events(agent.event(MEMORY_REGISTERED, 2).events());
    }

    assertThat(new MappedRing(folder.resolve("a")).drain())
        .containsExactly(new Event(MEMORY_REGISTERED, 1), new Event(MEMORY_REGISTERED, 2));
  }

  @Test
  void eventsMissedUpstreamAreReportedBeforeLaterOnes() throws Exception {
    try (Exporter buffer = start("")) {
      buffer.events(agent.transfer(TX, 1, 1, 1).overflow().event(MEMORY_REGISTERED, 7).events());
    }

    assertThat(new MappedRing(folder.resolve("a")).drain())
        .containsExactly(new Event(EVENTS_DROPPED, 4), new Event(MEMORY_REGISTERED, 7));
  }

  @Test
  void ringThatNobodyReadsStillAddsUp() throws Exception {
    try (Exporter buffer = start("0x40")) {
      for (int i = 0; i < 100; i++) {
        buffer.events(agent.transfer(TX, i, 1, 2).event(MEMORY_REGISTERED, i).events());
        buffer.export(agent.snapshot());
      }
    }

    List<Event> events = new MappedRing(folder.resolve("a")).drain();
    assertThat(events).hasSize(63);
    assertThat(events.stream().mapToLong(e -> e.type() == EVENTS_DROPPED ? e.value() : 1).sum())
        .isEqualTo(500);
  }

  @ParameterizedTest
  @ValueSource(strings = {"512", "16384"})
  void concurrentReaderSeesEachTransferWholeOrInADropRecord(String size) throws Exception {
    long seed = Long.getLong("seed", System.nanoTime());
    var random = new Random(seed);
    int transfers = 100_000;
    try (Exporter buffer = start(size)) {
      var ring = new MappedRing(folder.resolve("a"));
      var reader = new FutureTask<>(() -> follow(ring, transfers));
      var thread = new Thread(reader);
      thread.setDaemon(true);
      thread.start();

      for (int i = 0; i < transfers; i++) {
        agent.transfer(TX, i, i, i);
        if (random.nextInt(i < transfers / 2 ? 20 : 2000) == 0) {
          buffer.events(agent.events());
        }
      }
      buffer.events(agent.events());
      while (!reader.isDone()) {
        buffer.export(agent.snapshot());
      }

      assertThat(reader.get()).as("seed=%d", seed).isEmpty();
    }
  }

  /** Transfer i carries i, so each event tells exactly how many came before. Returns any fault. */
  private static String follow(MappedRing ring, int transfers) {
    long deadline = System.nanoTime() + 120_000_000_000L;
    long next = 0;
    while (next < transfers && System.nanoTime() - deadline < 0) {
      Event first = ring.poll();
      if (first == null) {
        Thread.onSpinWait();
      } else if (first.type() == EVENTS_DROPPED && first.value() % 4 == 0) {
        next += first.value() / 4;
      } else {
        List<Event> seen = Arrays.asList(first, ring.poll(), ring.poll(), ring.poll());
        List<Event> expected =
            List.of(
                new Event(XFER_POST_TIME, next),
                new Event(XFER_TIME, next),
                new Event(TX_BYTES, next),
                new Event(TX_REQUESTS, 1));
        if (!seen.equals(expected)) {
          return seen + " in place of " + expected;
        }
        next++;
      }
    }
    return next == transfers ? "" : next + " transfers are accounted for";
  }

  @ParameterizedTest
  @ValueSource(strings = {"1000", "0", "4", "-8", "134217728", "64k", "99999999999"})
  void badSizeSaysWhatIsValidAndLeavesNoFile(String size) {
    assertThatThrownBy(() -> start(size))
        .isInstanceOf(SettingException.class)
        .hasMessageContainingAll(size, "buffer.size", "a power of two");
    assertThat(folder).isEmptyDirectory();
  }

  private Exporter start(String size) throws IOException {
    return new BufferProvider()
        .create(context.set("dir", folder.toString()).set("buffer.size", size));
  }
}
