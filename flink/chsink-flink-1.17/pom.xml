<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.chsink</groupId>
    <artifactId>chsink-flink-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>chsink-flink-1.17</artifactId>
  <name>chsink for Apache Flink 1.17 to 1.20</name>

  <properties>
    <flink.version>1.17.2</flink.version>
    <maven.compiler.release>11</maven.compiler.release>
    <!-- Tests tagged @AnyFlink run in the other module. -->
    <excludedGroups>any-flink</excludedGroups>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
