package io.weir.nixl.ring;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.Configuration;
import io.weir.core.Totals;
import io.weir.nixl.BadFileException;
import io.weir.spi.Figures;
import io.weir.spi.Metrics;
import io.weir.testing.FilePatch;
import io.weir.testing.InterruptedChannel;
import io.weir.testing.NixlAgent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Restarts a real ring just before each system call of a drain in turn. Every event sends a
 * different power of two, so the total shows which were counted, and the count whether any twice.
 */
final class RestartRaceTest {
  private static final Supplier<Totals> TOTALS = Totals.factory(Configuration.of(Map.of()));

  private final ByteBuffer buffer = RingReader.newBuffer();
  @TempDir Path folder;
  private NixlAgent agent;
  private int bit;

  @ParameterizedTest(name = "{0} consumed, then {2} events in {1} slots")
  @CsvSource({
    "0,16,2", "0,16,12", "5,16,0", "5,16,2", "5,16,14", "13,16,2", "13,16,9", "5,4,2", "5,64,30"
  })
  void noEventCountsTwiceWhereverTheRestartFalls(int consumed, int capacity, int afterwards)
      throws IOException {
    int races = 0;
    while (race(races, consumed, capacity, afterwards)) {
      races++;
    }
    assertThat(races).as("system calls in a drain").isGreaterThanOrEqualTo(5);
  }

  /** Returns false if the drain ended before that call. */
  private boolean race(int call, int consumed, int capacity, int afterwards) throws IOException {
    Path file = folder.resolve("ring" + call);
    bit = 0;
    agent = NixlAgent.start(file, 16);
    var consumer = new RingConsumer(TOTALS.get(), full -> {});
    try (var channel = new InterruptedChannel(FileChannel.open(file, READ, WRITE));
        var ring = new RingReader(channel)) {
      long early = send(consumed);
      consumer.drain(ring, buffer);
      long racing = send(6);
      long[] restarted = {-1};
      channel.before(
          call,
          () -> {
            agent = NixlAgent.start(file, capacity);
            restarted[0] = send(afterwards);
          });

      try {
        consumer.drain(ring, buffer);
      } catch (BadFileException shrunk) {
        assertThat(capacity).isLessThan(16);
      }
      if (restarted[0] < 0) {
        return false;
      }
      consumer.drain(ring, buffer);
      long late = send(2);
      consumer.drain(ring, buffer);

      Figures counted = consumer.figures().build();
      long bytes = counted.sum(Metrics.TX_BYTES);
      assertThat(bytes & ~racing).as("call %d", call).isEqualTo(early | restarted[0] | late);
      assertThat(counted.sum(Metrics.XFER_SIZE_HISTOGRAM)).isEqualTo(Long.bitCount(bytes));
      assertThat(counted.sum(Metrics.COLLECTOR_RESTARTS)).isEqualTo(1);
      return true;
    }
  }

  @Test
  void peekShowsNoSlotThatWasConsumedAndRefilledMeanwhile() throws IOException {
    Path file = folder.resolve("ring");
    agent = NixlAgent.start(file, 4);
    send(3);
    List<Long> values = new ArrayList<>();
    try (var channel = new InterruptedChannel(FileChannel.open(file, READ));
        var ring = new RingReader(channel)) {
      channel.before(
          1,
          () -> {
            FilePatch.patch(file, 8, 3);
            send(2);
          });

      assertThat(ring.peek(buffer, (id, value) -> values.add(value))).isZero();
      assertThat(values).isEmpty();
    }
  }

  private long send(int events) {
    long sum = 0;
    for (int i = 0; i < events; i++) {
      long value = 1L << bit++;
      assertThat(agent.event(0, value)).isTrue();
      sum += value;
    }
    return sum;
  }
}
