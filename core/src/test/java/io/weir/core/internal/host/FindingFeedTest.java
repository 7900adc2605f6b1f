package io.weir.core.internal.host;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FindingFeedTest {
  private List<Finding> standing = List.of();
  private long now;
  private final FindingFeed feed = new FindingFeed(() -> standing, () -> now);

  @Test
  void newWordsAreNoChangeAndTheEndHasTheLastOfThem() {
    see(new Finding(Kind.STUCK, "a", "For 10 s.", ""));
    see(new Finding(Kind.STUCK, "a", "For 20 s.", ""));
    see();

    assertThat(deliver()).containsExactly("began STUCK a For 10 s.", "ended STUCK a For 20 s.");
    assertThat(deliver()).isEmpty();
  }

  @Test
  void faultThatChangesItsKindBeginsBeforeItEnds() {
    see(stuck("a"));
    deliver();
    see(new Finding(Kind.DIED, "a", "", ""));

    assertThat(deliver()).containsExactly("began DIED a", "ended STUCK a");
  }

  @Test
  void endIsNoAllClearWhileItsCulpritHasAnotherFinding() {
    see(new Finding(Kind.STOPPED, "a", "", ""), stuck("b"));
    deliver();
    see(stuck("a"));

    List<String> told = new ArrayList<>();
    feed.deliverAll(change -> change.began() || told.add(change.message()));

    assertThat(told)
        .containsExactly(
            "The finding STOPPED about a has ended, but STUCK stands.",
            "The finding STUCK about b has ended.");
  }

  @Test
  void pausesGrowToHalfAMinute() {
    see(stuck("a"));
    List<Long> pauses = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      feed.deliverNext(change -> false);
      pauses.add(NANOSECONDS.toMillis(feed.untilDue()));
      now += feed.untilDue();
    }

    assertThat(pauses).containsExactly(500L, 1000L, 2000L, 4000L, 8000L, 16000L, 30000L, 30000L);
  }

  @Test
  void changeThatIsAlwaysRefusedIsCountedAndLetsTheOthersPass() {
    see(stuck("poison"), stuck("b"));
    now += FindingFeed.PATIENCE_NANOS;
    feed.deliverNext(change -> false);

    assertThat(feed.dropped()).isOne();
    assertThat(deliver()).containsExactly("began STUCK b", "began STUCK poison");
  }

  @Test
  void findingsBeyondTheRoomWaitForIt() {
    int count = FindingFeed.CAPACITY + 10;
    see(IntStream.range(0, count).mapToObj(i -> stuck("peer-" + i)).toArray(Finding[]::new));

    assertThat(deliver()).hasSize(count).doesNotHaveDuplicates();
  }

  private void see(Finding... findings) {
    standing = List.of(findings);
    feed.look();
  }

  private List<String> deliver() {
    List<String> told = new ArrayList<>();
    feed.deliverAll(
        change -> {
          Finding it = change.finding();
          String words = String.join(" ", it.kind().title(), it.culprit(), it.evidence());
          return told.add(change.state() + " " + words.strip());
        });
    return told;
  }

  private static Finding stuck(String culprit) {
    return new Finding(Kind.STUCK, culprit, "", "");
  }
}
