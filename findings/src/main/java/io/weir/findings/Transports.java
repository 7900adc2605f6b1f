package io.weir.findings;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Judges what UCX can use for a link against what it can use for the others. */
final class Transports {
  private static final Pattern BEFORE_DEVICE = Pattern.compile("(?<![\\w/])\\w++(?=/)");
  private static final Set<String> WITHIN_A_PROCESS =
      Set.of("self", "cuda_copy", "gdr_copy", "rocm_copy", "ze_copy");
  private static final Set<String> WITHIN_A_HOST =
      Set.of("sysv", "posix", "cma", "knem", "xpmem", "cuda_ipc", "rocm_ipc", "ze_ipc");

  private final Fleet fleet;
  private final Optional<String> bestBetweenHosts;
  private final Optional<String> bestWithinAHost;

  Transports(Fleet fleet) {
    this.fleet = fleet;
    List<String> better =
        fleet.links().stream()
            .filter(link -> !link.isStorage)
            .map(ObservedLink::transports)
            .distinct()
            .flatMap(transports -> toAPeer(transports).stream())
            .filter(name -> !name.equals("tcp"))
            .toList();
    bestBetweenHosts = better.stream().filter(name -> !WITHIN_A_HOST.contains(name)).findFirst();
    bestWithinAHost = bestBetweenHosts.or(() -> better.stream().findFirst());
  }

  /** Returns what others have and this link could, if it has only TCP. */
  Optional<String> missedBy(ObservedLink link) {
    if (link.isStorage || link.isMany() || !hasOnlyTcp(link)) {
      return Optional.empty();
    }
    boolean apart = !fleet.farEnd(link).host().isEmpty() && !fleet.isLocal(link);
    return apart ? bestBetweenHosts : bestWithinAHost;
  }

  /** Returns the links within a host if all of them have only TCP, so that none stands out. */
  List<ObservedLink> allLocalOverTcp() {
    return fleet.links().stream()
        .filter(link -> bestWithinAHost.isEmpty() && fleet.isLocal(link) && hasOnlyTcp(link))
        .toList();
  }

  static boolean hasBetter(ObservedLink link) {
    return toAPeer(link.transports()).stream().anyMatch(name -> !name.equals("tcp"));
  }

  private static boolean hasOnlyTcp(ObservedLink link) {
    return toAPeer(link.transports()).equals(List.of("tcp"));
  }

  private static List<String> toAPeer(String transports) {
    return BEFORE_DEVICE
        .matcher(transports)
        .results()
        .map(MatchResult::group)
        .filter(name -> !WITHIN_A_PROCESS.contains(name))
        .distinct()
        .toList();
  }
}
