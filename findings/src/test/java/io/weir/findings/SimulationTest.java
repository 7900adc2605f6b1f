package io.weir.findings;

import static io.weir.findings.SimulatedFleet.ONSET;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Finding;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tries the rules on simulated fleets with no fault, one or two, and prints a table by kind of
 * fault. {@code -Dfleets=10000} gives the long form, and {@code -Dseed=N} other fleets.
 *
 * <p>A finding is wrong if its culprit is innocent, unless it says that the evidence fits either
 * end and names a guilty one too. A fault counts as named only if a guilty party is the culprit.
 */
class SimulationTest {
  private static final int FLEETS = Integer.getInteger("fleets", 2000);
  private static final int LONG_FORM = 10_000;
  private static final long SEED = Long.getLong("seed", 0);

  /** How the fleets of one kind came out. */
  private static final class Row {
    int fleets;
    int named;
    int eitherEnd;
    int wrong;

    void add(List<Set<String>> faults, List<Finding> findings) {
      Set<String> guilty = new HashSet<>();
      faults.forEach(guilty::addAll);
      fleets++;
      if (faults.stream()
          .allMatch(fault -> findings.stream().anyMatch(it -> fault.contains(it.culprit())))) {
        named++;
      } else if (faults.stream()
          .allMatch(fault -> findings.stream().anyMatch(it -> pointsTo(it, fault)))) {
        eitherEnd++;
      }
      wrong += findings.stream().allMatch(it -> pointsTo(it, guilty)) ? 0 : 1;
    }
  }

  private final Map<String, Row> rows = new TreeMap<>();
  private final Row all = new Row();
  private final Row single = new Row();
  private final Row healthy = new Row();
  private final List<String> mistakes = new ArrayList<>();

  @Test
  void rulesNameTheGuiltyAndSpareTheInnocent() {
    for (int i = 0; i < FLEETS; i++) {
      simulate(SEED * FLEETS + i, i % 10);
    }

    System.out.println(
        "| Fault | Fleets | Named | Either end | Missed | Wrong |\n|---|---|---|---|---|---|");
    rows.forEach(SimulationTest::print);
    print("any single fault", single);
    print("all", all);
    assertThat((double) all.wrong)
        .as("seed=%d: %s", SEED, mistakes)
        .isLessThan(most(0.001, all.fleets));
    assertThat((double) healthy.wrong)
        .as("seed=%d: %s", SEED, mistakes)
        .isLessThan(most(0.001, healthy.fleets));
    assertThat((double) (single.fleets - single.named))
        .as("seed=%d", SEED)
        .isLessThan(most(0.05, single.fleets));
  }

  @ParameterizedTest
  @CsvSource({
    "10614, a large transfer among slow posts",
    "13524, a large transfer that smaller ones overtake on a slow link",
    "32083, the same on a link with too few transfers to be slow",
    "36082, a transfer far larger than any before it",
    "133597, a transfer that is only the slowest of thousands",
    "45997, a transfer that was overtaken just before its peer hung",
    "40222, a hung peer whose users each completed one last transfer",
    "10657, three stray failures close together",
    "34100, a pause and a large transfer among few",
    "69704, one stray failure among the caller's many bad requests",
    "113982, a fast link to a peer that has died",
    "221318, a large transfer that is overtaken where every link is slow",
    "246767, the same where only another link shows that the peer is slow",
    "133832, a pause and two large transfers among ten",
    "279432, a post that takes longer than a transfer may wait"
  })
  void rareFleetBlamesNoInnocentParty(long seed, String rarity) {
    simulate(seed, (int) (seed % 10));

    assertThat(mistakes).as(rarity).isEmpty();
  }

  /**
   * The long form must meet a share exactly. A shorter one is a sample, and may be two deviations
   * off.
   */
  private static double most(double share, int fleets) {
    return share * fleets + (FLEETS < LONG_FORM ? 2 * Math.sqrt(share * fleets) : 0);
  }

  /**
   * Of ten fleets two are healthy, five have one fault, two have two, and one is watched as its
   * fault begins.
   */
  private void simulate(long seed, int tenth) {
    var fleet = new SimulatedFleet(seed);
    List<Fault> kinds = new ArrayList<>();
    List<Set<String>> faults = new ArrayList<>();
    while (faults.size() < (tenth < 2 ? 0 : tenth < 8 ? 1 : 2)) {
      Fault fault = fleet.any(List.of(Fault.values()));
      SimulatedLink link = fleet.any(fleet.busy());
      if (fault.canBefall(link)) {
        kinds.add(fault);
        faults.add(fault.inject(fleet, link));
      }
    }
    boolean fresh = tenth == 2;
    List<Finding> findings =
        fleet.watch(fresh ? ONSET - 4 * fleet.random.nextDouble() : ONSET + fleet.between(12, 40));

    int wrongBefore = all.wrong;
    all.add(faults, findings);
    String row =
        fresh
            ? "(just begun)"
            : faults.size() == 2
                ? "(two faults)"
                : faults.isEmpty() ? "(none)" : kinds.get(0).name();
    rows.computeIfAbsent(row, unused -> faults.isEmpty() ? healthy : new Row())
        .add(faults, findings);
    if (faults.size() == 1 && !fresh) {
      single.add(faults, findings);
    }
    if (all.wrong > wrongBefore) {
      mistakes.add("%nfleet %d, %s of %s: %s".formatted(seed, kinds, faults, findings));
    }
  }

  private static boolean pointsTo(Finding finding, Set<String> guilty) {
    return guilty.contains(finding.culprit())
        || (finding.advice().contains("either end")
            && guilty.stream().anyMatch(finding.message()::contains));
  }

  private static void print(String name, Row row) {
    int missed = row.fleets - row.named - row.eitherEnd;
    System.out.printf(
        "| %s | %d | %d | %d | %d | %d |%n",
        name, row.fleets, row.named, row.eitherEnd, missed, row.wrong);
  }
}
