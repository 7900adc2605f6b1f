package io.weir.testing;

import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** The files that real NIXL agents wrote, and the values that NIXL itself read from them. */
public final class Captures {
  private Captures() {}

  /** Returns the name of every capture that has files of a released layout. */
  public static List<String> readable() {
    return List.of(
        "ring-v1",
        "ring-v2",
        "ring-v2-text-names",
        "ring-v3",
        "ring-v4-agents",
        "ring-v4-empty",
        "ring-v4-full-dropped",
        "ring-v4-mixed",
        "ring-v4-wrapped",
        "prometheus-mp");
  }

  /** Copies a capture's rings or stores into a folder, and returns the copies in order. */
  public static List<Path> copy(String capture, Path folder) throws IOException {
    List<Path> originals;
    try (Stream<Path> files = Files.list(Project.capture(capture))) {
      originals = files.filter(file -> !file.toString().endsWith(".txt")).sorted().toList();
    }
    for (Path original : originals) {
      Files.copy(original, folder.resolve(original.getFileName()));
    }
    return originals.stream().map(file -> folder.resolve(file.getFileName())).toList();
  }

  /** Unpacks into a folder the file that a released tap wrote, and returns it. */
  public static Path releasedTap(Path folder) throws IOException {
    Path packed = Project.capture("tap-v1").resolve("engine.tap.gz");
    Path file = folder.resolve("weir.10068.1798595972630511.0.tap");
    try (var unpacked = new GZIPInputStream(Files.newInputStream(packed))) {
      Files.copy(unpacked, file);
    }
    return file;
  }

  /** Returns the samples of a capture's expected.txt. */
  public static Map<Scrape.Series, Double> expected(String capture) throws IOException {
    return expectedScrape(capture).samples();
  }

  /** Returns NIXL's samples in a scrape, less the labels that the capture's file leaves out. */
  public static Map<Scrape.Series, Double> comparable(Scrape actual, String capture)
      throws IOException {
    Set<String> agents = expectedScrape(capture).labelValues(Labels.AGENT_NAME);
    Scrape nixl = actual.only(Metrics.nixl()).without(Labels.HOSTNAME);
    return (agents.isEmpty() ? nixl.without(Labels.AGENT_NAME) : nixl).samples();
  }

  private static Scrape expectedScrape(String capture) throws IOException {
    return Scrape.parse(Files.readString(Project.capture(capture).resolve("expected.txt")));
  }
}
