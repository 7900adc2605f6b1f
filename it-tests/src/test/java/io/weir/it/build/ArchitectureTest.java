package io.weir.it.build;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.Location;
import com.tngtech.archunit.core.importer.Locations;
import io.weir.spi.Metrics;
import io.weir.testing.Project;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the shape of the product. A rule that matches no class fails too. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(
              file -> !file.contains("/test-classes/") && !file.contains("-tests.jar"))
          .importLocations(product())
          .that(not(resideInAPackage("io.weir.testing..")));

  private static final int MAX_FILES = 22;

  /** Plugins import this package, so it cannot be split. */
  private static final String SPI = "io.weir.spi";

  /** Each may use only those after it. */
  private static final String[] LAYERS = {
    "io.weir.cli..",
    "io.weir.collector..",
    "io.weir.engine..",
    "io.weir.exporter..",
    "io.weir.testkit..",
    "io.weir.nixl..",
    "io.weir.jna..",
    "io.weir.core..",
    "io.weir.page..",
    "io.weir.findings..",
    "io.weir.wire..",
    "io.weir.spi.."
  };

  /** The Spark plugin's jar is not on the class path, where it would be a second core. */
  private static List<Location> product() {
    Location spark = Location.of(Project.file("engines/spark/target/classes"));
    return Stream.concat(Locations.ofPackage("io.weir").stream(), Stream.of(spark)).toList();
  }

  @Test
  void everyClassIsInALayer() {
    classes().should().resideInAnyPackage(LAYERS).check(PRODUCT);
  }

  @Test
  void arrowsPointOnlyDown() {
    for (int i = 1; i < LAYERS.length; i++) {
      noClasses()
          .that()
          .resideInAPackage(LAYERS[i])
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(Arrays.copyOf(LAYERS, i))
          .check(PRODUCT);
    }
  }

  @Test
  void pluginsAndEnginesStandAlone() {
    slices()
        .matching("io.weir.[exporter|engine].(*)..")
        .should()
        .notDependOnEachOther()
        // prometheus_mp serves through the Prometheus exporter.
        .ignoreDependency(
            resideInAPackage("io.weir.exporter.nixl.."),
            resideInAPackage("io.weir.exporter.prometheus.."))
        .ignoreDependency(
            resideInAPackage("io.weir.engine.spring.."),
            resideInAPackage("io.weir.exporter.micrometer.."))
        .check(PRODUCT);
  }

  @ParameterizedTest
  @CsvSource({
    "spi, java..",
    "wire, com.google.gson..",
    "findings, java..",
    "page, java..",
    "core, java..",
    "jna, com.sun.jna..",
    "nixl, java..",
    "collector, java..",
    "exporter.prometheus, [io.prometheus|com.google.gson]..",
    "exporter.otlp, [io.opentelemetry|okhttp3|okio]..",
    "exporter.doca, java..",
    "exporter.micrometer, io.micrometer..",
    "exporter.log, java..",
    "exporter.webhook, java..",
    "exporter.history, java..",
    "exporter.nixl, java..",
    "engine.aws, [software.amazon.awssdk|org.reactivestreams]..",
    "engine.grpc, io.grpc..",
    "engine.spark, [org.apache.spark|io.netty|scala]..",
    "engine.spring, org.springframework..",
    "engine.nio, java..",
    "engine.ucx, org.openucx.."
  })
  void moduleUsesOnlyTheJdkAndItsOwnLibrary(String module, String library) {
    classes()
        .that()
        .resideInAPackage("io.weir." + module + "..")
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(
            library,
            "io.weir..",
            "java..",
            "javax..",
            "jdk..",
            "com.sun.net.httpserver..",
            "com.sun.security..",
            "org.jspecify..")
        .check(PRODUCT);
  }

  @Test
  void nothingUsesTestSupportOrTheInsideOfTheJdkOrALibrary() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.weir.testing..", "sun..")
        .check(PRODUCT);
    noClasses()
        .that()
        .resideOutsideOfPackage("io.weir.core..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("..internal..")
        .check(PRODUCT);
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.weir.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void noPackageButTheSpiIsAHeap() {
    Map<String, Long> files =
        PRODUCT.stream()
            .filter(type -> type.isTopLevelClass() && !type.getPackageName().equals(SPI))
            .collect(groupingBy(JavaClass::getPackageName, counting()));

    assertThat(files)
        .isNotEmpty()
        .allSatisfy((name, count) -> assertThat(count).as(name).isLessThanOrEqualTo(MAX_FILES));
  }

  @Test
  void noClassNameIsUsedTwice() {
    assertThat(PRODUCT.stream().filter(JavaClass::isTopLevelClass).map(JavaClass::getSimpleName))
        .filteredOn(name -> !name.equals("package-info"))
        .isNotEmpty()
        .doesNotHaveDuplicates();
  }

  @Test
  void insideOfTheCoreDoesNotLeanOnItsPublicPackage() {
    noClasses()
        .that()
        .resideInAPackage("io.weir.core.internal..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.weir.core")
        .check(PRODUCT);
  }

  @Test
  void nothingReachesTheInsideOfTheJdkByReflection() {
    assertThat(PRODUCT)
        .allSatisfy(
            type ->
                assertThat(spelledIn(type, Stream.of("sun.misc", "jdk.internal")))
                    .as(type.getName())
                    .isEmpty());
  }

  @Test
  void noExporterSpellsAMetricName() {
    assertThat(spelledIn(PRODUCT.get(Metrics.class), metricNames())).hasSameSizeAs(Metrics.all());
    assertThat(PRODUCT.that(resideInAPackage("io.weir.exporter..")))
        .isNotEmpty()
        .allSatisfy(
            type -> assertThat(spelledIn(type, metricNames())).as(type.getName()).isEmpty());
  }

  /** Returns each name less its suffix, and the same with Micrometer's dots. */
  private static Stream<String> metricNames() {
    return Metrics.all().stream()
        .map(row -> row.name().replaceFirst("_total$", ""))
        .flatMap(name -> Stream.of(name, name.replace('_', '.')));
  }

  /** ArchUnit does not see string constants, but a class file holds them as plain text. */
  private static List<String> spelledIn(JavaClass type, Stream<String> words) {
    try (InputStream in = type.getSource().orElseThrow().getUri().toURL().openStream()) {
      return words.filter(new String(in.readAllBytes(), ISO_8859_1)::contains).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
