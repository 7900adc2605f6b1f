<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.weir</groupId>
    <artifactId>weir-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>weir-core</artifactId>
  <description>Recording, aggregation, plugin loading and the exporter host.</description>

  <properties>
    <module.name>io.weir.core</module.name>
    <!-- Some races show only in optimized code. -->
    <test.jit.level>4</test.jit.level>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.weir</groupId>
      <artifactId>weir-spi</artifactId>
    </dependency>
    <dependency>
      <groupId>io.weir</groupId>
      <artifactId>weir-findings</artifactId>
    </dependency>
    <dependency>
      <groupId>io.weir</groupId>
      <artifactId>weir-test-support</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
