package io.weir.spi;

import static io.weir.spi.ListedTransfer.MAX_PER_STATE;
import static java.util.Comparator.comparingLong;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Chooses the transfers that one agent lists, from all that its source knows of. */
public final class TransferChooser {
  /**
   * A transfer that could be listed. Few are, so only those are described.
   *
   * @param nanos how long an open one has gone without progress, or an ended one took
   * @param ageNanos how long ago an open one began, or an ended one ended
   */
  public record Candidate(long nanos, long ageNanos, Supplier<ListedTransfer> description) {}

  private static final long KEPT_NANOS = ListedTransfer.KEPT_FOR.toNanos();
  private static final Comparator<Candidate> LONGEST_FIRST =
      comparingLong(Candidate::nanos).thenComparingLong(Candidate::ageNanos).reversed();

  private final List<Candidate> open = new ArrayList<>();
  private final List<Candidate> firstOfEachLink = new ArrayList<>();
  private final List<Candidate> ended = new ArrayList<>();

  /** Starts with no transfer. */
  public TransferChooser() {}

  /** Takes the open transfers of one link. */
  public void offerOpen(Stream<Candidate> ofOneLink) {
    List<Candidate> longest = best(ofOneLink, LONGEST_FIRST);
    open.addAll(longest);
    longest.stream().findFirst().ifPresent(firstOfEachLink::add);
  }

  /** Takes all of the agent's ended transfers, and keeps the slowest and the latest to fail. */
  public void offerEnded(Stream<Candidate> done, Stream<Candidate> failed) {
    ended.addAll(best(done.filter(TransferChooser::isRecent), LONGEST_FIRST));
    ended.addAll(
        best(failed.filter(TransferChooser::isRecent), comparingLong(Candidate::ageNanos)));
  }

  private static boolean isRecent(Candidate ended) {
    return ended.ageNanos() <= KEPT_NANOS;
  }

  /**
   * Returns the open transfers that have waited longest, and then the ended ones. Half of the
   * places of open ones go first to each link's longest, so that many stuck on one cannot hide
   * another.
   */
  public List<ListedTransfer> choose() {
    List<Candidate> longest = best(open.stream(), LONGEST_FIRST);
    Set<Candidate> byClaim = new LinkedHashSet<>();
    longest.stream().limit(MAX_PER_STATE / 2).forEach(byClaim::add);
    byClaim.addAll(best(firstOfEachLink.stream(), LONGEST_FIRST));
    byClaim.addAll(longest);
    return Stream.concat(
            byClaim.stream().limit(MAX_PER_STATE).sorted(LONGEST_FIRST), ended.stream())
        .map(candidate -> candidate.description().get())
        .toList();
  }

  /** Each snapshot offers thousands, and one comparison turns away nearly all of them. */
  private static List<Candidate> best(Stream<Candidate> candidates, Comparator<Candidate> order) {
    List<Candidate> best = new ArrayList<>();
    candidates.forEachOrdered(
        next -> {
          int place = best.size();
          while (place > 0 && order.compare(next, best.get(place - 1)) < 0) {
            place--;
          }
          best.add(place, next);
          if (best.size() > MAX_PER_STATE) {
            best.remove(MAX_PER_STATE);
          }
        });
    return best;
  }
}
