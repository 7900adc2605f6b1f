package io.weir.wire.history;

import io.weir.spi.Finding;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import io.weir.wire.history.Entry.Began;
import io.weir.wire.history.Entry.Ended;
import io.weir.wire.history.Entry.Hurt;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Opened;
import io.weir.wire.history.Entry.Pulse;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What one writer has written, replayed from its logs in their order. */
final class Journal {
  private record Standing(Began began, Path log, List<ListedTransfer> transfers) {}

  /** A writer has a pulse each minute. */
  private static final Duration LONGEST_SILENCE = Duration.ofMinutes(3);

  final String host;
  final Instant started;
  final List<Life> lives = new ArrayList<>();
  final List<Pulse> pulses = new ArrayList<>();
  Instant lastSeen;

  private final Map<List<Object>, Standing> standing = new LinkedHashMap<>();
  private final List<Sighting> ended = new ArrayList<>();

  Journal(Opened first) {
    host = first.host();
    started = first.time();
    lastSeen = started;
  }

  void add(Entry entry, Path log) {
    if (entry.time().isAfter(lastSeen)) {
      lastSeen = entry.time();
    }
    if (entry instanceof Life life) {
      lives.add(life);
    } else if (entry instanceof Pulse pulse) {
      pulses.add(pulse);
    } else if (entry instanceof Began it) {
      standing.putIfAbsent(
          List.of(it.finding(), it.culprit()), new Standing(it, log, new ArrayList<>()));
    } else if (entry instanceof Hurt it) {
      Optional.ofNullable(standing.get(List.of(it.finding(), it.culprit())))
          .ifPresent(finding -> finding.transfers().addAll(it.transfers()));
    } else if (entry instanceof Ended it) {
      Optional.ofNullable(standing.remove(List.of(it.finding(), it.culprit())))
          .ifPresent(finding -> ended.add(sighting(finding, it.time(), /* open= */ false)));
    }
  }

  List<Sighting> sightings() {
    List<Sighting> all = new ArrayList<>(ended);
    standing.values().forEach(it -> all.add(sighting(it, lastSeen, /* open= */ true)));
    return all;
  }

  private Sighting sighting(Standing finding, Instant until, boolean open) {
    Began it = finding.began();
    String advice = Text.printable(it.advice());
    return new Sighting(
        new Finding(it.finding(), it.culprit(), Text.printable(it.evidence()), advice),
        new Finding(it.finding(), it.culprit(), Text.printable(it.evidenceWithoutIds()), advice),
        it.local(),
        host,
        started,
        it.time(),
        until.isBefore(it.time()) ? it.time() : until, // The clock may have been set back.
        open,
        List.copyOf(finding.transfers()),
        Optional.of(it.snapshot())
            .filter(HistoryFolder.SNAPSHOT.asMatchPredicate())
            .map(finding.log()::resolveSibling));
  }

  /** Returns a finding for each time in which agents may have run while nothing was written. */
  List<Sighting> gaps(List<Journal> all, Instant now) {
    List<Sighting> gaps = new ArrayList<>();
    Instant before = started;
    for (Pulse pulse : pulses) {
      if (isLong(before, pulse.time())) {
        gaps.add(
            gap(before, Optional.of(pulse.time()), "Its writer was held up or could not write."));
      }
      before = pulse.time();
    }
    Optional<Pulse> close = pulses.stream().filter(Pulse::last).findFirst();
    if (close.isPresent() && close.get().agents() == 0) {
      return gaps;
    }
    Optional<Instant> resumed =
        all.stream()
            .filter(it -> it.started.isAfter(lastSeen) && it.host.equals(host))
            .map(it -> it.started)
            .min(Instant::compareTo);
    if (isLong(lastSeen, resumed.orElse(now))) {
      String why =
          close.isPresent()
              ? "Its writer closed while agents ran on."
              : "Its writer was killed or could not write, or this is a copy from then.";
      gaps.add(gap(lastSeen, resumed, why));
    }
    return gaps;
  }

  private static boolean isLong(Instant from, Instant to) {
    return from.plus(LONGEST_SILENCE).isBefore(to);
  }

  private Sighting gap(Instant from, Optional<Instant> to, String why) {
    return Sighting.blind(
        host,
        "The history of %s %s. %s"
            .formatted(Text.printable(host), to.isPresent() ? "has a gap" : "breaks off", why),
        "Nothing is known of that time. Read the log of that host, and see that its disk has room.",
        from,
        to);
  }
}
