"""What the black-box tests share. It follows the RFCs and the manual, and takes nothing from the code under test."""
