package io.weir.collector.tap;

import static io.weir.spi.Direction.TX;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.InterruptedChannel;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Collection;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Changes a record just before each word that a reading copies, in turn. */
final class RecordRaceTest {
  private static final int WORDS_IN_RECORD = 24;
  private static final int TRANSFERS_IN_LAP = 5 * 128;

  private TapWriter tap;
  private long link;
  private InterruptedChannel channel;
  private TapFile file;
  private long ended;

  @BeforeEach
  void start(@TempDir Path folder) throws IOException {
    tap = TapWriter.start(folder, "a", 1);
    link = tap.link(1, "UCX", "p");
    channel = new InterruptedChannel(FileChannel.open(tap.path()));
  }

  @AfterEach
  void close() {
    file.close();
  }

  @Test
  void endedTransferNeverTakesTheEndOfTheOneThatReplacesIt() throws IOException {
    lapQueues();

    race(this::lapQueues, () -> file.queued(0, 0, 1).values(), it -> it.size() == it.micros());
  }

  @Test
  void openTransferNeverTakesTheAnswerOfTheOneThatReplacesIt() throws IOException {
    int at = tap.open(link, 1000, 1007, "id".getBytes(UTF_8));
    long[] posted = {1000};

    race(
        () -> tap.set(at, posted[0] += 1000).set(at + 24, posted[0]).set(at + 32, posted[0] + 7),
        () -> file.inFlight(),
        it -> it.micros() == 7);
  }

  @Test
  void openTransferStaysListedWhileItIsPolled() throws IOException {
    int at = tap.open(link, 1000, 1007, "id".getBytes(UTF_8));
    long[] answered = {1007};

    int missed =
        race(
            () -> tap.set(at + 32, ++answered[0]).set(at + 56, answered[0]),
            () -> file.inFlight(),
            it -> it.posted() == 1000);

    assertThat(missed).isZero();
  }

  private interface Reading {
    Collection<TapRecord> take() throws IOException;
  }

  /** Returns how many of the readings, each of one record, found none. */
  private int race(InterruptedChannel.Action change, Reading reading, Predicate<TapRecord> isRight)
      throws IOException {
    file = TapFile.ofDeleted(tap.path(), channel);
    channel.readWordByWord();
    int missed = 0;
    int word = 0;
    do {
      channel.before(word, change);
      Collection<TapRecord> records = reading.take();
      assertThat(records.stream().allMatch(isRight)).as("changed before word %d", word).isTrue();
      missed += 1 - records.size();
      word++;
    } while (channel.wasInterrupted());
    assertThat(word).as("words in a reading").isGreaterThan(2 * WORDS_IN_RECORD);
    assertThat(missed).isLessThan(word);
    return missed;
  }

  /**
   * Overwrites every queue with transfers that each take as many microseconds as they have bytes.
   */
  private void lapQueues() {
    for (int i = 0; i < TRANSFERS_IN_LAP; i++) {
      ended++;
      tap.done(link, TX, ended, 1, ended);
    }
  }
}
